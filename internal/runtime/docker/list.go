package docker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/containerd/errdefs"
	api "github.com/moby/moby/api/types/container"

	"github.com/evictd/evictd/internal/runtime/container"
)

const (
	// dockerd answers an inspection only once it has the container's lock (daemon/inspect.go). inspectTimeout
	// keeps one stuck container from hiding the others, and inspectBackoff from delaying every list.
	inspectTimeout = 3 * time.Second
	inspectBackoff = 10 * time.Second
)

var errStuck = errors.New("the daemon does not describe it in time")

// run is one start of a container.
type run struct {
	// found lacks the volumes, which depend on the other containers.
	found container.Found
	pid   int
	// layer is the writable one, which is the same for each run.
	layer   string
	volumes []volume
	// volumesErr is why some of the volumes are not charged.
	volumesErr error
	// host is nil, or no longer the daemon's, if the container is to be inspected again.
	host *host
}

// stillRuns reports whether the first process is still there. The list has no start times, so this detects a
// restart without an inspection.
func (d *daemon) stillRuns(r *run) bool {
	_, err := d.cgroupOf(r.pid, r.found.ID)
	return err == nil
}

// List inspects only what is new or has changed.
func (d *daemon) List(ctx context.Context) (container.Listing, error) {
	for id := range d.changed.Range {
		d.changed.Delete(id)
		if r := d.runs[id.(string)]; r != nil {
			r.host = nil
		}
	}
	h, err := d.describeHost(ctx)
	if err != nil {
		return container.Listing{}, err
	}
	var containers []listed
	if h.podman { // Only its own API always shows a container as stopping, and only in a list of all.
		_, err = d.callPodman(ctx, http.MethodGet, "/v3.0.0/libpod/containers/json?all=true", &containers)
	} else {
		err = d.get(ctx, "/containers/json", nil, &containers)
	}
	if err != nil {
		return container.Listing{}, fmt.Errorf("list containers: %w", err)
	}

	maps.DeleteFunc(d.stuck, func(_ string, due time.Time) bool { return time.Now().After(due) })
	var warnings []string
	runs := make(map[string]*run, len(containers))
	for _, summary := range containers {
		if !isLive(summary.State) || container.OwnedByKubelet(summary.Labels) {
			continue
		}
		r := d.runs[summary.ID]
		// One without a cgroup is between runs, or its cgroup could not be read for a moment.
		if r == nil || r.host != h || len(r.found.Cgroups) == 0 || !d.stillRuns(r) {
			switch r, err = d.refresh(ctx, h, summary.ID, r); {
			case isOutage(ctx, err):
				maps.Copy(d.runs, runs) // So that each try gets further on a slow daemon.
				return container.Listing{}, err
			case err != nil:
				warnings = append(warnings, fmt.Sprintf("%s/%s will not be evicted: %v", h.namespace(), ownName(summary.Names), err))
			}
		}
		if r == nil {
			continue
		}
		r.found.Terminating = summary.State == stateStopping
		if runs[summary.ID] = r; r.volumesErr != nil {
			warnings = append(warnings, fmt.Sprintf("%s/%s is not charged for a volume: %v", h.namespace(), r.found.Name, r.volumesErr))
		}
	}
	d.runs = runs
	return container.Listing{Pods: withVolumes(runs), Layout: d.layout(h), Warnings: warnings}, nil
}

// isOutage tells a failure of the whole list from that of one container.
func isOutage(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || isUnreachable(err))
}

// stateStopping and stateStopped are Podman's. A container is stopped until Podman has cleaned up after it.
const (
	stateStopping api.ContainerState = "stopping"
	stateStopped  api.ContainerState = "stopped"
)

func hasProcesses(state api.ContainerState) bool {
	return state == api.StateRunning || state == api.StatePaused || state == stateStopping
}

// isLive includes the pause before dockerd restarts a container, which doubles from 100 ms to a minute
// (daemon/internal/restartmanager). One that fails at once spends nearly all its time there.
func isLive(state api.ContainerState) bool {
	return hasProcesses(state) || state == api.StateRestarting
}

// refresh returns nil for a container that has ended. One that the daemon cannot describe
// stays as it was last seen.
func (d *daemon) refresh(ctx context.Context, h *host, id string, before *run) (*run, error) {
	r, err := d.inspectRun(ctx, h, id, before)
	switch {
	case err == nil || isOutage(ctx, err):
		return r, err
	case errdefs.IsNotFound(err):
		return nil, nil
	case before != nil && d.stillRuns(before):
		return before, nil
	default:
		return nil, err
	}
}

func (d *daemon) inspectRun(ctx context.Context, h *host, id string, before *run) (*run, error) {
	if _, stuck := d.stuck[id]; stuck {
		return nil, errStuck
	}
	inspecting, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	details, found, err := d.inspectFully(inspecting, h, id)
	switch {
	case err != nil && inspecting.Err() != nil && ctx.Err() == nil:
		d.stuck[id] = time.Now().Add(inspectBackoff)
		return nil, errStuck
	case err != nil:
		return nil, err
	}

	r := &run{found: found, pid: details.State.Pid, host: h}
	same := before != nil && before.found.Started.Equal(found.Started)
	r.found.Restarts = found.Supervised && !h.podman && isLive(details.State.Status)
	switch cgroup, err := d.cgroupOf(r.pid, id); {
	case err == nil:
		r.found.Cgroups = []string{cgroup}
	case hasProcesses(details.State.Status) && before == nil:
		return nil, fmt.Errorf("find its cgroup: %w", err)
	case !r.found.Restarts:
		return nil, errdefs.ErrNotFound // It has just ended.
	}
	if before != nil {
		r.layer = before.layer
	}
	if r.layer == "" {
		r.layer = layerOf(inspecting, h, details, len(r.found.Cgroups) > 0)
	}
	if directory := snapshotsOf(r.layer); directory != "" {
		d.snapshots.Store(directory)
	}
	r.found.Directories, r.found.Logs = layerAndLogs(h, details, r.layer)
	if same {
		r.volumes, r.volumesErr = slices.Clone(before.volumes), before.volumesErr
	} else if r.volumes, r.volumesErr = d.volumesOf(ctx, details); isOutage(ctx, r.volumesErr) {
		return nil, r.volumesErr
	}
	return r, nil
}
