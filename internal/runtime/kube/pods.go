package kube

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/internal/runtime"
)

// heldPod is a pod that is bound to the node. The runtime's mutex guards it, and is needed
// by the methods that take one.
type heldPod struct {
	description
	// updated is when the API server last said something of it.
	updated time.Time
	// deleted means that the object has gone, which a forced deletion does before the processes.
	deleted bool
	// announced means that its eviction has had its event.
	announced bool

	// group is nil unless the pod has processes, and is then in the store.
	group *cgroups.Group
	// entry is the last that was made.
	entry runtime.Entry
	vital bool
	// children are the containers' cgroups, as last seen.
	children []string
}

func (r *Runtime) replacePods(all *corev1.PodList) {
	listed := make(map[string]bool, len(all.Items))
	parents := r.parents()
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range all.Items {
		listed[string(all.Items[i].UID)] = true
		r.inspect(r.update(&all.Items[i]), parents)
	}
	for uid, p := range r.pods {
		if !listed[uid] {
			p.deleted = true
			r.inspect(p, parents)
		}
	}
	r.podsDue.Send()
}

// podChanged returns the handler of the watch.
func (r *Runtime) podChanged(ctx context.Context, workers *sync.WaitGroup) func(watch.EventType, apiruntime.Object) {
	return func(kind watch.EventType, changed apiruntime.Object) {
		object, ok := changed.(*corev1.Pod)
		if !ok {
			return
		}
		parents := r.parents()
		r.mu.Lock()
		defer r.mu.Unlock()
		_, known := r.pods[string(object.UID)]
		p := r.update(object)
		p.deleted = kind == watch.Deleted
		r.inspect(p, parents)
		r.podsDue.Send()
		// News can be old, after a disconnection. A pod that has processes did not just arrive.
		if arrival := p.description; kind == watch.Added && !known && p.group == nil && !p.ended() && r.rejecting.Load() {
			workers.Go(func() { r.admit(ctx, arrival) })
		}
	}
}

func (r *Runtime) update(object *corev1.Pod) *heldPod {
	p := r.pods[string(object.UID)]
	if p == nil {
		p = &heldPod{}
		r.pods[string(object.UID)] = p
	}
	before, phase := p.containers, p.phase
	p.description, p.updated, p.deleted = describe(object), time.Now(), false
	r.witness.saw(object, p.pod, phase)
	if p.group != nil && !slices.Equal(before, p.containers) {
		r.containersDue.Send()
	}
	return p
}

// active reports whether, as far as is known, the kubelet may still run the pod.
func (r *Runtime) active(uid string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.pods[uid]
	return r.health.fault(podWatch) != nil || p != nil && !p.ended() && !p.deleted
}

// deleting reports whether the watch has shown the pod's deletion, or its mark.
func (r *Runtime) deleting(uid string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.pods[uid]
	return p == nil || p.leaving() || p.deleted
}

// unlist takes a victim out of the store.
func (r *Runtime) unlist(uid string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if p := r.pods[uid]; p != nil {
		r.release(p)
	}
	r.podsDue.Send()
}

func (r *Runtime) podWarnings() (warnings []string) {
	namespaces := r.env.Settings().ProtectingNamespaces
	r.mu.Lock()
	defer r.mu.Unlock()
	unseen := 0
	for _, p := range r.pods {
		if p.group != nil && p.wantsProtection && !p.protected(namespaces) {
			warnings = append(warnings, fmt.Sprintf("%s is not protected by its annotation: --protecting-namespaces does not name its namespace", p.pod.Ref))
		}
		if p.group == nil && p.phase == corev1.PodRunning && !p.pod.Terminating && time.Since(p.updated) > callTimeout && !r.env.Evictor.KeptDown(p.pod.UID) {
			unseen++
		}
	}
	slices.Sort(warnings)
	if unseen > 0 {
		warnings = append(warnings, fmt.Sprintf("%d running pods have no process beneath the cgroup %s, and cannot be evicted: "+
			"the agent needs the host's PID namespace and cgroups", unseen, r.nodeCgroup))
	}
	return warnings
}
