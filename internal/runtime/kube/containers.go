package kube

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/cri"
	"github.com/evictd/evictd/internal/sys/logtail"
	"github.com/evictd/evictd/stats"
)

// containerListInterval is the least time between two lists from the container runtime.
const containerListInterval = 250 * time.Millisecond

// files is what only the container runtime knows of a pod.
type files struct {
	// directories are the writable layers and the logs, each named after its container.
	directories []stats.Directory
	logs        []logtail.Log
	images      []string
	sandboxes   []string
	// cgroups has the cgroup of each running container, by name.
	cgroups map[string]string
	// starting means that a container has just been created, and that more will be known of it.
	starting bool
}

// followContainers asks only when a pod's containers or the settings have changed.
func (r *Runtime) followContainers(ctx context.Context) {
	serve(ctx, r.containersDue, containerListInterval, func(ctx context.Context) error {
		settings, synced := r.env.Settings(), !errors.Is(r.health.fault(podWatch), runtime.ErrNotSynced)
		witnesses := r.witnesses()
		r.followSockets(settings)
		err := r.listContainers(ctx)
		if r.health.set(containerList, err) {
			r.env.Monitor.Relayout()
		}
		if !synced || settings.Kubelet.Pending {
			return err
		}
		// A wrong path counts as a failure, so it is checked again until it is right.
		return cmp.Or(r.checkPlacement(ctx, settings, witnesses, err == nil), err)
	})
}

// followSockets forgets where another runtime kept its images.
func (r *Runtime) followSockets(settings *runtime.Settings) {
	r.criSocket.moveTo(settings.CRISocket)
	if r.imageSocket.moveTo(settings.ImageSocket) && r.health.move(func(l *runtime.Layout) { l.Images, l.Containers = "", "" }) {
		r.env.Monitor.Relayout()
	}
}

func (r *Runtime) listContainers(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	layout, err := r.cri.Layout(ctx)
	if err != nil {
		return err
	}
	if r.health.move(func(l *runtime.Layout) { l.Images, l.Containers = layout.Images, layout.Containers }) {
		r.env.Monitor.Relayout()
	}
	sandboxes, err := r.cri.KubeletSandboxes(ctx)
	if err != nil {
		return err
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	clear(r.files)
	for id, own := range sandboxes {
		if r.files[id] = filesOf(own); r.files[id].starting {
			r.containersDue.Send()
		}
		r.env.ImageUsed(r.files[id].images...)
	}
	for _, p := range r.pods {
		if p.group != nil {
			r.enter(p)
		}
	}
	return nil
}

// filesOf takes the layer of each container's latest run alone, so that a restart does not
// bring it nearer to its limit.
func filesOf(sandboxes []cri.Sandbox) files {
	f, latest := files{cgroups: map[string]string{}}, map[string]cri.Container{}
	for _, sandbox := range sandboxes {
		f.sandboxes = append(f.sandboxes, sandbox.ID)
		for _, c := range sandbox.Containers {
			latest[c.Name] = c
		}
	}
	for _, name := range slices.Sorted(maps.Keys(latest)) {
		c := latest[name]
		f.images, f.cgroups[name] = append(f.images, c.ImageID), c.Cgroup
		f.starting = f.starting || !c.Running && !c.Exited && time.Since(c.Created) < callTimeout
		for _, path := range append([]string{c.Layer}, c.Volumes...) {
			if path != "" {
				f.directories = append(f.directories, stats.Directory{Path: path, Resolve: true, Kind: stats.KindLayer, Name: name})
			}
		}
		if c.LogPath != "" {
			// A kubelet gives each container a directory, which has the rotated files too.
			f.directories = append(f.directories, stats.Directory{Path: filepath.Dir(c.LogPath), Resolve: true, Kind: stats.KindLogs, Name: name})
			f.logs = append(f.logs, logtail.Log{Container: name, Path: c.LogPath})
		}
	}
	return f
}
