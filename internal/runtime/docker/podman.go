package docker

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/containerd/errdefs"

	"github.com/evictd/evictd/internal/runtime/container"
)

// maxDocument bounds what is read of Podman's answers and files, and of a bundle.
const maxDocument = 4 << 20

// addPodmanDetails adds what the compatible API leaves out: the annotations, and whether the
// container is there to hold a pod's namespaces or a systemd service's place.
func (d *Daemon) addPodmanDetails(ctx context.Context, found *container.Found) error {
	var details struct {
		IsInfra, IsService bool
		Config             struct{ Annotations map[string]string }
	}
	if err := d.askLibpod(ctx, "/containers/"+url.PathEscape(found.ID)+"/json", &details); err != nil {
		return fmt.Errorf("inspect container %.12s: %w", found.ID, err)
	}
	found.Protected, found.Labels = details.IsInfra || details.IsService, merged(details.Config.Annotations, found.Labels)
	return nil
}

func (d *Daemon) askLibpod(ctx context.Context, path string, into any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://podman/v3.0.0/libpod"+path, http.NoBody)
	if err != nil {
		return err
	}
	response, err := d.libpod.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	switch response.StatusCode {
	case http.StatusOK:
		return json.NewDecoder(io.LimitReader(response.Body, maxDocument)).Decode(into)
	case http.StatusNotFound:
		return errdefs.ErrNotFound
	default:
		return fmt.Errorf("libpod answered %s", response.Status)
	}
}
