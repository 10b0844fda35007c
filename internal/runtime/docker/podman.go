package docker

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/moby/moby/client"

	"github.com/evictd/evictd/internal/runtime/container"
)

// maxDocument bounds what is read of a daemon's files, and of a bundle.
const maxDocument = 4 << 20

// podmanUnit is the variable that Quadlet and "podman generate systemd" set in a unit, and the label that Podman
// makes of it.
const podmanUnit = "PODMAN_SYSTEMD_UNIT"

// addPodmanDetails adds what the compatible API leaves out: the annotations, and whether the
// container is there to hold a pod's namespaces or a systemd service's place.
func (d *daemon) addPodmanDetails(ctx context.Context, found *container.Found) error {
	var details struct {
		IsInfra, IsService bool
		Config             struct{ Annotations map[string]string }
	}
	if _, err := d.callPodman(ctx, http.MethodGet, "/v3.0.0/libpod/containers/"+url.PathEscape(found.ID)+"/json", &details); err != nil {
		return fmt.Errorf("inspect the container: %w", err)
	}
	found.Protected, found.Labels = details.IsInfra || details.IsService, container.Merged(details.Config.Annotations, found.Labels)
	return nil
}

// takePodmanState replaces the state in an answer with that of Podman's own API. In Podman 5.8 the compatible one
// calls a container running while it is stopping, and exited before it has been cleaned up.
func (d *daemon) takePodmanState(ctx context.Context, answer *inspected) error {
	var own struct {
		State        containerState
		RestartCount int
	}
	if _, err := d.callPodman(ctx, http.MethodGet, "/v3.0.0/libpod/containers/"+url.PathEscape(answer.ID)+"/json", &own); err != nil {
		return fmt.Errorf("inspect the container: %w", err)
	}
	answer.State, answer.RestartCount = &own.State, own.RestartCount
	return nil
}

// stopPodman reports whether Podman recorded the stop, which it answers with 204. It answers 304 if the container
// has just ended, and Docker's client hides the difference.
func (d *daemon) stopPodman(ctx context.Context, id string, paused bool, seconds int) (noted bool, err error) {
	var unpauseErr error
	if paused { // Podman cannot stop a paused container.
		_, unpauseErr = d.api.ContainerUnpause(ctx, id, client.ContainerUnpauseOptions{})
	}
	status, err := d.callPodman(ctx, http.MethodPost, fmt.Sprintf("/v1.40/containers/%s/stop?t=%d", url.PathEscape(id), seconds), &struct{}{})
	if err != nil { // If only the unpause failed, the container had been killed already.
		return false, errors.Join(unpauseErr, err)
	}
	return status == http.StatusNoContent, nil
}

// callPodman is for Podman's own API, whose paths have versions of their own.
func (d *daemon) callPodman(ctx context.Context, method, path string, into any) (status int, err error) {
	return d.call(ctx, method, path, into)
}
