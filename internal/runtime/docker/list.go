package docker

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/containerd/errdefs"
	api "github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/evictd/evictd/internal/runtime/container"
)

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
		if err := d.addPodmanDetails(ctx, &r.found); err != nil {
			return nil, err
		}
	}
	layer := layerOf(details)
	d.noteSnapshotter(snapshotsOf(layer))
	r.found.Directories, r.found.Logs = ownFiles(h, details, layer)
	r.volumes, err = d.volumesOf(ctx, details)
	return r, err
}
