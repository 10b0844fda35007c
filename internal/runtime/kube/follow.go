package kube

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/wait"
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
	if r.health.currentLayout().PodsCgroup == "" && len(parents()) > 0 {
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
	if p.ended() || p.group == nil && p.pod.Terminating {
		return true
	}
	return p.group != nil && (p.phase == corev1.PodRunning || time.Since(p.updated) > time.Minute)
}
