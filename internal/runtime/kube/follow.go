package kube

import (
	"context"
	"path/filepath"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/wait"
	"github.com/evictd/evictd/stats"
)

const (
	// No event tells that a cgroup has got or lost its processes. A pod that is starting or ending
	// is looked at after a tenth of the time since there was news of it, within these bounds.
	shortestInterval = 50 * time.Millisecond
	longestInterval  = 2 * time.Second
	// sizingInterval is how soon a restarted container is noticed while disk usage matters.
	sizingInterval = 500 * time.Millisecond
)

// followCgroups sleeps for as long as every pod is running or has ended.
func (r *Runtime) followCgroups(ctx context.Context) {
	var lookedAtAll time.Time
	for ctx.Err() == nil {
		sizing := r.sizing.Load()
		all := r.stale.Swap(false) || sizing && time.Since(lookedAtAll) >= sizingInterval
		if all {
			lookedAtAll = time.Now()
		}
		var again <-chan time.Time
		if pause, unsettled := r.inspectPods(all); sizing {
			again = time.After(min(pause, sizingInterval))
		} else if unsettled {
			again = time.After(pause)
		}
		select {
		case <-ctx.Done():
		case <-again:
		case <-r.podsDue:
			wait.Sleep(ctx, shortestInterval/2)
		}
	}
}

func (r *Runtime) inspectPods(all bool) (pause time.Duration, unsettled bool) {
	parents := r.parents()
	r.mu.Lock()
	defer r.mu.Unlock()
	// The allocatable signal is wanted before the first pod comes.
	if r.Status().Layout.PodsCgroup == "" && len(parents()) > 0 {
		r.health.move(func(l *runtime.Layout) { l.PodsCgroup = parents()[0] })
		r.env.Monitor.Relayout()
	}
	pause = longestInterval
	for _, p := range r.pods {
		if all || !p.settled() {
			r.inspect(p, parents)
		}
		if !p.settled() {
			pause, unsettled = min(pause, max(time.Since(p.updated)/10, shortestInterval)), true
		}
	}
	return pause, unsettled
}

// settled reports whether the next change to the pod's processes will come with news of it.
func (p *heldPod) settled() bool {
	if p.deleted {
		return false
	}
	if p.ended() || p.group == nil && p.leaving() {
		return true
	}
	return p.group != nil && (p.phase == corev1.PodRunning || time.Since(p.updated) > time.Minute)
}

// inspect makes the store agree with a pod's description and its cgroup.
func (r *Runtime) inspect(p *heldPod, parents func() []string) {
	if p.group != nil {
		// A static pod outlives its mirror, and is listed again under the next one.
		if empty, _ := p.group.Empty(); empty || p.ended() || p.deleted && p.pod.Static {
			r.release(p)
		}
	}
	if p.group == nil && !p.ended() && !p.deleted && !r.env.Evictor.KeptDown(p.pod.UID) {
		r.hold(p, parents())
	}
	switch {
	case p.group != nil:
		r.noticeContainers(p)
		r.enter(p)
	case p.deleted:
		delete(r.pods, p.pod.UID)
	}
}

func (r *Runtime) hold(p *heldPod, parents []string) {
	var parent string
	if p.group, parent = openRunning(r.env.Hierarchy, parents, p.id); p.group == nil {
		return
	}
	if r.health.move(func(l *runtime.Layout) { l.PodsCgroup = parent }) {
		r.env.Monitor.Relayout()
	}
	p.vital = p.group.HoldsVitalProcess()
}

// noticeContainers sees a new container a second or two before the pod's status tells of it.
func (r *Runtime) noticeContainers(p *heldPod) {
	if children := r.env.Hierarchy.Children(p.group.Path()); !slices.Equal(children, p.children) {
		p.children = children
		r.containersDue.Send()
	}
}

func (r *Runtime) release(p *heldPod) {
	if p.group != nil {
		r.env.Pods.Delete(p.pod.UID)
		p.group.Close()
		p.group, p.children = nil, nil
	}
}

// parents returns a function that looks for the pods' parents once, if it is called.
func (r *Runtime) parents() func() []string {
	return sync.OnceValue(func() []string { return podParents(r.env.Hierarchy, r.nodeCgroup) })
}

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
	entry.Pod.ProtectedOnRequest = entry.Pod.Protected && !p.vital
	entry.Pod.Terminating = p.leaving() || p.deleted
	if !entry.Same(p.entry) {
		p.entry = entry
		r.env.Put(entry)
	}
}
