package docker

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/containerd/errdefs"
)

// maxDocument bounds what is read of Podman's own answers and files.
const maxDocument = 4 << 20

// servesPod reports whether a container of Podman's is there to hold a pod's namespaces,
// or a systemd service's place. The compatible API does not say.
func (d *Daemon) servesPod(ctx context.Context, id string) (bool, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://podman/v3.0.0/libpod/containers/"+url.PathEscape(id)+"/json", http.NoBody)
	if err != nil {
		return false, err
	}
	response, err := d.libpod.Do(request)
	if err != nil {
		return false, err
	}
	defer func() { _ = response.Body.Close() }()
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusNotFound:
		return false, errdefs.ErrNotFound
	default:
		return false, fmt.Errorf("libpod answered %s", response.Status)
	}
	var details struct{ IsInfra, IsService bool }
	err = json.NewDecoder(io.LimitReader(response.Body, maxDocument)).Decode(&details)
	return details.IsInfra || details.IsService, err
}
