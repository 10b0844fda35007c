package kube

import (
	"path/filepath"
	"slices"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/internal/runtime/roster"
	"github.com/evictd/evictd/stats"
)

// enter puts a pod that has processes in the roster. It needs r.mu held.
func (r *Runtime) enter(p *heldPod) {
	settings, files := r.config.Settings(), r.files[p.id]
	directories := slices.Concat(p.volumes, files.directories)
	for i := range directories {
		directory := &directories[i]
		if i < len(p.volumes) {
			// The kubelet's directory is often a link to another disk.
			directory.Path, directory.Resolve = filepath.Join(settings.RootDir, "pods", p.id, directory.Path), true
		}
		// The kubelet frees nothing until it hears of the deletion, so only growth is worth a kill.
		directory.Kept = r.cutOff
	}
	entry := roster.Entry{
		Pod: p.pod, Started: p.started, Supervised: true, Logs: files.logs, Images: files.images,
		Manager: manager{r, p},
		Target:  stats.Target{UID: p.pod.UID, Cgroups: cgroups.Set{p.group}, Directories: directories, ScratchInMemory: !r.cutOff},
	}
	entry.Pod.Protected = p.vital || p.protected(settings.ProtectingNamespaces)
	entry.Pod.Terminating = p.pod.Terminating || p.deleted
	if !entry.Same(p.entry) {
		p.entry = entry
		r.config.Roster.Put(entry)
	}
}
