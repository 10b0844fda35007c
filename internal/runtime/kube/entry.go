package kube

import (
	"path/filepath"
	"slices"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/stats"
)

// enter puts a pod that has processes in the store. It needs r.mu held.
func (r *Runtime) enter(p *heldPod) {
	settings, files := r.env.Settings(), r.files[p.id]
	// The kubelet does not count a finished container's layer, so limits are set with no room for it.
	directories := slices.DeleteFunc(slices.Concat(p.volumes, files.directories), func(d stats.Directory) bool {
		return d.Kind == stats.KindLayer && slices.ContainsFunc(p.containers, func(c container) bool { return c.finished && c.name == d.Name })
	})
	for i := range directories {
		directory := &directories[i]
		if i < len(p.volumes) {
			// The kubelet's directory is often a link to another disk.
			directory.Path, directory.Resolve = filepath.Join(settings.RootDir, "pods", p.id, directory.Path), true
		}
		// The kubelet frees nothing until it hears of the deletion, so only growth is worth a kill.
		directory.Kept = r.disconnected
	}
	entry := runtime.Entry{
		Pod: p.pod, Started: p.started, Supervised: true, Logs: files.logs, Images: files.images,
		Handle: runtime.Handle{ID: p.id},
		Target: stats.Target{UID: p.pod.UID, Started: p.started, Cgroups: cgroups.Set{p.group}, Directories: directories, ScratchInMemory: !r.disconnected},
	}
	for _, directory := range directories {
		// Logs and etc-hosts, which has no name, stay until the kubelet's next collection.
		if directory.Kind != stats.KindLogs && directory.Name != "" {
			entry.Handle.Paths = append(entry.Handle.Paths, directory.Path)
		}
	}
	entry.Pod.Protected = p.vital || p.protected(settings.ProtectingNamespaces)
	entry.Pod.Terminating = p.pod.Terminating || p.deleted
	if !entry.Same(p.entry) {
		p.entry = entry
		r.env.Put(entry)
	}
}
