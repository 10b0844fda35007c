package kube

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/wait"
	"github.com/evictd/evictd/stats"
)

const (
	// outageTimeout is how long a kill waits for an API server that is known not to answer.
	outageTimeout = 100 * time.Millisecond
	// budgetTimeout is how long a frozen pod waits for the answer whether it has a budget.
	budgetTimeout = time.Second
	// watchTimeout is how long a kill waits for the deletion or the mark to show on the watch.
	watchTimeout  = time.Second
	watchInterval = 2 * time.Millisecond
)

// Stop implements [runtime.Runtime]. It marks a pod that is to be kept, and deletes any other.
func (r *Runtime) Stop(ctx context.Context, victim runtime.Victim) error {
	if victim.Stopped {
		return r.confirmStop(ctx, victim)
	}
	announce, disconnected := r.describeEviction(victim)
	if victim.Grace > 0 {
		err := r.stopWithGrace(ctx, victim)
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
	err := r.stopAtOnce(ctx, victim)
	if err == nil {
		r.awaitNews(ctx, victim)
	}
	return err
}

// awaitNews waits for the watch to show what was done. The kubelet has one like it, and would restart
// the containers if it saw them end before it heard.
func (r *Runtime) awaitNews(ctx context.Context, victim runtime.Victim) {
	ctx, cancel := context.WithTimeout(ctx, watchTimeout)
	defer cancel()
	_ = wait.Poll(ctx, watchInterval, func() bool { return r.deleting(victim.Pod.UID) })
}

func (r *Runtime) stopAtOnce(ctx context.Context, victim runtime.Victim) error {
	p := r.described(victim.Pod.UID)
	var asking sync.WaitGroup
	if !p.leaving() {
		asking.Go(func() { r.noteBudget(ctx, victim) })
	}
	if !r.keeps(p, 0) {
		return r.delete(ctx, victim, asking.Wait)
	}
	asking.Wait() // No budget speaks for a pod that has failed.
	return r.keepKilled(ctx, victim, p)
}

// stopWithGrace writes the reason only once a dry run has shown that the pod may go.
func (r *Runtime) stopWithGrace(ctx context.Context, victim runtime.Victim) error {
	p := r.described(victim.Pod.UID)
	if p.fate.marked && !p.pod.Terminating { // By an earlier agent, or for a longer grace.
		if p.fate.runsOnce && !terminal(p.phase) {
			go r.stopContainers(context.WithoutCancel(ctx), victim, p)
		}
		return nil
	}
	explain := func() { _ = r.client.mark(ctx, victim.Pod, victim.Message, mark{}) } // The event has it too.
	switch refusal := r.client.tryEviction(ctx, victim.Pod); {
	case budgetObjection(refusal) != "":
		return withBudgetCause(refusal)
	case refusal != nil: // A webhook may refuse dry runs, or begin to move the pod when it is really asked.
		err := r.client.evict(ctx, victim.Pod, victim.Grace)
		if err == nil {
			explain()
		}
		return err
	case r.keeps(p, victim.Grace):
		return r.keepWithGrace(ctx, victim, p)
	}
	explain()
	err := r.client.evict(ctx, victim.Pod, victim.Grace)
	if err != nil && !p.fate.evicted {
		_ = r.client.unmark(context.WithoutCancel(ctx), victim.Pod) // Failing that, the kubelet overwrites it.
	}
	return err
}

// confirmStop is for a pod that was rejected, or killed while the API server could not be told.
func (r *Runtime) confirmStop(ctx context.Context, victim runtime.Victim) error {
	if stats.Now() < victim.NotBefore {
		_ = r.client.mark(ctx, victim.Pod, victim.Message, mark{disrupted: true}) // It is tried again below.
		_ = wait.Poll(ctx, firstRetry, func() bool {
			return stats.Now() >= victim.NotBefore || !r.rejecting.Load() || !r.active(victim.Pod.UID)
		})
	}
	if r.keepsVictims() {
		// The watch may be behind, or yet to begin.
		current, err := r.client.getPod(ctx, victim.Pod)
		if current == nil {
			return err
		}
		if p := describe(current); r.keeps(p, 0) {
			return r.keepKilled(ctx, victim, p)
		}
	}
	return r.delete(ctx, victim, func() {})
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

// delete shows the reason first, and calls before just ahead of the deletion itself. It leaves the phase,
// since the object of a Failed pod would go while its processes run.
func (r *Runtime) delete(ctx context.Context, victim runtime.Victim, before func()) error {
	// The pod must go even without it, and an outage shows in the next call.
	_ = r.client.mark(ctx, victim.Pod, victim.Message, mark{disrupted: victim.Disrupted})
	before()
	return r.client.deletePod(ctx, victim.Pod, victim.Grace)
}

func (r *Runtime) noteBudget(ctx context.Context, victim runtime.Victim) {
	ctx, cancel := context.WithTimeout(ctx, budgetTimeout)
	defer cancel()
	if objection := budgetObjection(r.client.tryEviction(ctx, victim.Pod)); objection != "" {
		victim.Annotate(fmt.Sprintf("Its disruption budget was overridden: %.300s. ", strings.TrimSuffix(objection, ".")))
	}
}
