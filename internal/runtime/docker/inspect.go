package docker

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/containerd/errdefs"
	api "github.com/moby/moby/api/types/container"

	"github.com/evictd/evictd/internal/runtime/container"
	"github.com/evictd/evictd/pod"
)

// defaultGrace is both daemons' default stop timeout (dockerd's daemon/container/container_unix.go).
const defaultGrace = 10 * time.Second

// ask returns an answer whose State, Config and HostConfig are there. Like the other errors here, its own
// leave the naming of the container to the caller, who has more than an ID.
func (d *daemon) ask(ctx context.Context, id string) (answer inspected, err error) {
	err = d.get(ctx, "/containers/"+url.PathEscape(id)+"/json", nil, &answer)
	// A daemon that has no such ID looks for a name or a prefix (dockerd's GetContainer).
	if err == nil && answer.ID != id {
		err = errdefs.ErrNotFound
	}
	if err == nil && (answer.State == nil || answer.Config == nil || answer.HostConfig == nil) {
		err = errors.New("the answer is incomplete")
	}
	if err != nil {
		return answer, fmt.Errorf("inspect the container: %w", err)
	}
	return answer, nil
}

// inspect fills in only the fields that [inspected] has.
func (d *daemon) inspect(ctx context.Context, id string) (api.InspectResponse, error) {
	answer, err := d.ask(ctx, id)
	if err != nil {
		return api.InspectResponse{}, err
	}
	return answer.response(), nil
}

// askFully also describes the container, with its ports and the fields that only Podman's own API has.
func (d *daemon) askFully(ctx context.Context, h *host, id string) (answer inspected, found container.Found, err error) {
	if answer, err = d.ask(ctx, id); err != nil {
		return answer, found, err
	}
	found = describe(h, answer.response())
	if found.HostPorts = answer.HostConfig.hostPorts(answer.Config.ExposedPorts); h.podman {
		err = d.addPodmanDetails(ctx, &found)
	}
	return answer, found, err
}

// inspectFully is to askFully as inspect is to ask.
func (d *daemon) inspectFully(ctx context.Context, h *host, id string) (api.InspectResponse, container.Found, error) {
	answer, found, err := d.askFully(ctx, h, id)
	if err != nil {
		return api.InspectResponse{}, found, err
	}
	return answer.response(), found, nil
}

// describe gives what holds for a container whether or not it runs.
func describe(h *host, details api.InspectResponse) container.Found {
	settings := details.HostConfig
	labels := container.Merged(settings.Annotations, details.Config.Labels)
	grace := defaultGrace
	if seconds := details.Config.StopTimeout; seconds != nil {
		const longest = 1 << 30                                           // Also for -1, which is for ever.
		grace = time.Duration(min(uint(*seconds), longest)) * time.Second //nolint:gosec // Bounded.
	}
	return container.Found{
		ID: details.ID, Started: timeOf(details.State.StartedAt), Name: nameOf(details.Name), Namespace: h.namespace(), Labels: labels,
		Requests: pod.Resources{Memory: max(settings.MemoryReservation, 0)}, Limits: pod.Resources{Memory: max(settings.Memory, 0)},
		Grace: grace, Images: []string{details.Image}, AutoRemove: settings.AutoRemove, Supervised: !settings.RestartPolicy.IsNone(),
		Startable: !isManaged(labels),
	}
}

// timeOf returns the zero time for what has not happened.
func timeOf(text string) time.Time {
	parsed, _ := time.Parse(time.RFC3339Nano, text)
	return parsed
}
