package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/cri"
	"github.com/evictd/evictd/internal/sys/wait"
	"github.com/evictd/evictd/stats"
)

const (
	// outageTimeout is how long a kill waits for an API server that is known not to answer.
	outageTimeout = 100 * time.Millisecond
	// budgetTimeout is how long a frozen pod waits for the answer whether it has a budget.
	budgetTimeout = time.Second
	// watchTimeout is how long a kill waits for the deletion to show on the watch.
	watchTimeout  = time.Second
	watchInterval = 2 * time.Millisecond
	// kubeletHeadStart covers the second between two relists of the kubelet's PLEG. The kubelet
	// removes the containers' logs too, which the agent cannot.
	kubeletHeadStart = 2 * time.Second
)

// Stop implements [runtime.Runtime]. With a grace it asks the Eviction API, and otherwise deletes the pod.
func (r *Runtime) Stop(ctx context.Context, victim runtime.Victim) error {
	if victim.Stopped {
		if stats.Now() < victim.NotBefore {
			_ = r.client.markDisrupted(ctx, victim.Pod, victim.Message) // It is tried again before the deletion.
			_ = wait.Poll(ctx, firstRetry, func() bool {
				return stats.Now() >= victim.NotBefore || !r.rejecting.Load() || !r.active(victim.Pod.UID)
			})
		}
		return r.delete(ctx, victim, func() {})
	}

	announce, disconnected := r.describeEviction(victim)
	if victim.Grace > 0 {
		err := r.client.evict(ctx, victim.Pod, victim.Grace)
		if err == nil {
			announce()
		}
		return err
	}
	defer announce()
	if disconnected {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, outageTimeout)
		defer cancel()
	}
	var asking sync.WaitGroup
	asking.Go(func() { r.noteBudget(ctx, victim) })
	err := r.delete(ctx, victim, asking.Wait)
	if err == nil {
		// The kubelet has a watch like the agent's. If it saw the containers end before it heard
		// of the deletion, it would restart them.
		ctx, cancel := context.WithTimeout(ctx, watchTimeout)
		defer cancel()
		_ = wait.Poll(ctx, watchInterval, func() bool { return r.deleting(victim.Pod.UID) })
	}
	return err
}

// describeEviction measures the containers while they are there, and returns a function that
// records the pod's one event.
func (r *Runtime) describeEviction(victim runtime.Victim) (announce func(), disconnected bool) {
	r.mu.Lock()
	held := cmp.Or(r.pods[victim.Pod.UID], &heldPod{announced: true})
	described, cgroups, disconnected := held.description, r.files[held.id].cgroups, r.disconnected
	r.mu.Unlock()
	evicted := victimEvent(described.pod, victim.Message)
	evicted.annotations = r.offenders(described, cgroups, victim.Signal)
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if !held.announced {
			held.announced = true
			r.events.record(evicted)
		}
	}, disconnected
}

// delete calls before just ahead of the deletion itself.
func (r *Runtime) delete(ctx context.Context, victim runtime.Victim, before func()) error {
	if victim.Disrupted {
		// The pod must go even without its condition, and an outage shows in the next call.
		_ = r.client.markDisrupted(ctx, victim.Pod, victim.Message)
	}
	before()
	return r.client.deletePod(ctx, victim.Pod)
}

func (r *Runtime) noteBudget(ctx context.Context, victim runtime.Victim) {
	ctx, cancel := context.WithTimeout(ctx, budgetTimeout)
	defer cancel()
	if objection := r.client.budgetObjection(ctx, victim.Pod); objection != "" {
		victim.Annotate(fmt.Sprintf("Its disruption budget was overridden: %.300s. ", objection))
	}
}

// Remove implements [runtime.Runtime]. It waits until the kubelet has cleared the pod away.
func (r *Runtime) Remove(ctx context.Context, victim runtime.Victim) error {
	r.unlist(victim.Pod.UID)
	ctx, cancel := context.WithCancel(ctx)
	removed := make(chan error, 1)
	go func() { removed <- r.removeLeftContainers(ctx, victim) }()
	err := cri.AwaitCleared(ctx, slices.Clone(victim.Paths))
	cancel()
	if removeErr := <-removed; err != nil {
		return errors.Join(err, removeErr)
	}
	return nil
}

// removeLeftContainers makes up for a kubelet that saw a victim's containers end before it had
// dealt with the deletion, and so keeps them until its next collection, up to a minute later.
// It waits for the pod's last status, which the kubelet takes from those containers.
func (r *Runtime) removeLeftContainers(ctx context.Context, victim runtime.Victim) error {
	if wait.Poll(ctx, revivalInterval, func() bool { return !r.active(victim.Pod.UID) }) == nil && wait.Sleep(ctx, kubeletHeadStart) == nil {
		return r.cri.RemoveDeadContainers(ctx, victim.ID)
	}
	return nil
}
