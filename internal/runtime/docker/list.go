package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/containerd/errdefs"
	api "github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/evictd/evictd/internal/runtime/container"
	"github.com/evictd/evictd/pod"
)

// defaultGrace is what both daemons give a container that has no stop timeout.
const defaultGrace = 10 * time.Second

// run is one start of a container.
type run struct {
	// found lacks the volumes, which depend on the other containers.
	found   container.Found
	pid     int
	volumes []volume
	// host is nil, or no longer the daemon's, if the container is to be inspected again.
	host *host
}

// lasts reports whether the first process is still there. The list has no start times, and
// this tells a restart without asking.
func (r *run) lasts() bool {
	_, err := container.CgroupOf(r.pid, r.found.ID)
	return err == nil
}

// List implements [container.Daemon]. It inspects only what is new or has changed.
func (d *Daemon) List(ctx context.Context) (container.Listing, error) {
	for id := range d.takeChanged() {
		if r := d.runs[id]; r != nil {
			r.host = nil
		}
	}
	h, err := d.describeHost(ctx)
	if err != nil {
		return container.Listing{}, err
	}
	// Podman leaves out the paused and the stopping unless it is asked for all.
	listed, err := d.api.ContainerList(ctx, client.ContainerListOptions{All: h.podman})
	if err != nil {
		return container.Listing{}, fmt.Errorf("list containers: %w", err)
	}

	runs := make(map[string]*run, len(listed.Items))
	for _, summary := range listed.Items {
		if !hasProcesses(summary.State) || container.OwnedByKubelet(summary.Labels) {
			continue
		}
		r := d.runs[summary.ID]
		if r == nil || r.host != h || !r.lasts() {
			if r, err = d.refresh(ctx, h, summary.ID, r); err != nil {
				maps.Copy(d.runs, runs) // So that each try gets further on a slow daemon.
				return container.Listing{}, err
			}
		}
		if r != nil {
			r.found.Terminating = summary.State == stateStopping
			runs[summary.ID] = r
		}
	}
	d.runs = runs
	return container.Listing{Pods: withVolumes(runs), Layout: h.layout(d.snapshotter())}, nil
}

// stateStopping and stateStopped are Podman's. The latter lasts until it has cleaned up.
const (
	stateStopping api.ContainerState = "stopping"
	stateStopped  api.ContainerState = "stopped"
)

func hasProcesses(state api.ContainerState) bool {
	return state == api.StateRunning || state == api.StatePaused || state == stateStopping
}

// refresh returns nil for a container that has ended. One container that the daemon cannot
// describe does not hide the others: it stays as it was last seen.
func (d *Daemon) refresh(ctx context.Context, h *host, id string, before *run) (*run, error) {
	r, err := d.inspectRun(ctx, h, id)
	switch {
	case err == nil:
		if before != nil && r.pid == before.pid {
			r.keepShared(before)
		}
		return r, nil
	case ctx.Err() != nil || client.IsErrConnectionFailed(err):
		return nil, err
	case errdefs.IsNotFound(err) || before == nil || !before.lasts():
		return nil, nil
	default:
		return before, nil
	}
}

func (d *Daemon) inspectRun(ctx context.Context, h *host, id string) (*run, error) {
	details, err := d.inspect(ctx, id)
	if err != nil {
		return nil, err
	}
	r := &run{found: describe(h, details), pid: details.State.Pid, host: h}
	cgroup, err := container.CgroupOf(r.pid, id)
	if err != nil {
		return nil, errors.Join(errdefs.ErrNotFound, err)
	}
	r.found.Cgroups = []string{cgroup}
	if h.podman {
		if r.found.Protected, err = d.servesPod(ctx, id); err != nil {
			return nil, fmt.Errorf("inspect container %.12s: %w", id, err)
		}
	}
	layer := layerOf(details)
	d.noteSnapshotter(snapshotsOf(layer))
	r.found.Directories, r.found.Logs = ownFiles(h, details, layer)
	r.volumes, err = d.volumesOf(ctx, details)
	return r, err
}

// inspect returns details whose State, Config and HostConfig are there.
func (d *Daemon) inspect(ctx context.Context, id string) (api.InspectResponse, error) {
	result, err := d.api.ContainerInspect(ctx, id, client.ContainerInspectOptions{})
	details := result.Container
	// A daemon takes what is no container's ID for a name.
	if err == nil && details.ID != id {
		err = errdefs.ErrNotFound
	}
	if err == nil && (details.State == nil || details.Config == nil || details.HostConfig == nil) {
		err = errors.New("the answer is incomplete")
	}
	if err != nil {
		return details, fmt.Errorf("inspect container %.12s: %w", id, err)
	}
	return details, nil
}

// describe gives what holds for a container whether or not it runs.
func describe(h *host, details api.InspectResponse) container.Found {
	settings := details.HostConfig
	labels := map[string]string{}
	maps.Copy(labels, settings.Annotations)
	maps.Copy(labels, details.Config.Labels)
	grace := defaultGrace
	if seconds := details.Config.StopTimeout; seconds != nil {
		const longest = 1 << 30                                           // Also for -1, which is for ever.
		grace = time.Duration(min(uint(*seconds), longest)) * time.Second //nolint:gosec // Bounded.
	}
	return container.Found{
		ID: details.ID, Started: timeOf(details.State.StartedAt), Name: nameOf(details.Name), Namespace: h.namespace(), Labels: labels,
		Requests: pod.Resources{Memory: max(settings.MemoryReservation, 0)}, Limits: pod.Resources{Memory: max(settings.Memory, 0)},
		Grace: grace, Images: []string{details.Image}, AutoRemove: settings.AutoRemove, Supervised: !settings.RestartPolicy.IsNone(),
	}
}

// timeOf returns the zero time for what has not happened.
func timeOf(text string) time.Time {
	parsed, _ := time.Parse(time.RFC3339Nano, text)
	return parsed
}

func (d *Daemon) noteSnapshotter(directory string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.snapshots = cmp.Or(directory, d.snapshots)
}

func (d *Daemon) snapshotter() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.snapshots
}
