package kube

import (
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/wait"
)

// maxRefusedOwners bounds what is remembered of one shortage. The pods of any further owner are refused without a wait.
const maxRefusedOwners = 1024

// shortage is how a condition bears on a pod that arrives. To refuse a pod that has been placed is
// to delete it, so a condition that is True is not enough.
type shortage uint8

const (
	// notShort includes a transition period, a minimum reclaim and a soft threshold's grace.
	notShort shortage = iota
	// beingRelieved is below a tripped threshold, while the agent chooses a victim or waits for what it frees.
	beingRelieved
	// unrelieved is below a tripped threshold, about which the agent can do no more.
	unrelieved
)

// gate is what arrivals are judged by.
type gate struct {
	mu sync.Mutex
	// shortages go with the pressures.
	shortages [len(pressures)]shortage
	cordoned  bool
	// refusedOwners have had a pod refused since the node began to reject.
	refusedOwners []string
}

func shortageOf(condition eviction.ConditionType, decision eviction.Decision) (worst shortage) {
	if slices.Contains(decision.LeftToKubelet, condition) {
		return notShort
	}
	for _, t := range decision.Thresholds {
		// Only a tripped threshold with a current reading has a reason.
		if t.Reason == nil || t.Threshold.Signal.Condition() != condition || t.Reason.Available >= t.Reason.Threshold {
			continue
		}
		// Two signals of one disk can differ, and a victim for either may do for both.
		if !t.Reason.Nobody {
			return beingRelieved
		}
		worst = unrelieved
	}
	return worst
}

func (r *Runtime) noteShortages(decision runtime.Observation) {
	g := &r.gate
	g.mu.Lock()
	defer g.mu.Unlock()
	for i, p := range pressures {
		g.shortages[i] = shortageOf(p.condition, decision.Decision)
	}
	g.cordoned = decision.Cordoned
	rejecting := g.cordoned || slices.Max(g.shortages[:]) != notShort
	if r.rejecting.Store(rejecting); !rejecting {
		g.refusedOwners = nil
	}
}

// against returns the worst shortage that the pod would be refused for, and the conditions that
// do not count against it now.
func (g *gate) against(arrival description) (worst shortage, waived []eviction.ConditionType) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.cordoned {
		worst = unrelieved
	}
	for i, p := range pressures {
		if g.shortages[i] != unrelieved || arrival.tolerates[i] {
			waived = append(waived, p.condition)
		}
		if alone := []eviction.Condition{{Type: p.condition, Status: eviction.True}}; !arrival.tolerates[i] && !admission.Pressure(alone, arrival.pod).Admit {
			worst = max(worst, g.shortages[i])
		}
	}
	return worst, waived
}

func (g *gate) hasRefused(owner string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Contains(g.refusedOwners, owner)
}

func (g *gate) noteRefused(owner string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if owner != "" && len(g.refusedOwners) < maxRefusedOwners && !slices.Contains(g.refusedOwners, owner) {
		g.refusedOwners = append(g.refusedOwners, owner)
	}
}

// admit puts a pod that has just been bound to the node through admission. If the API server
// does not confirm that it is yet to start, it is admitted.
func (r *Runtime) admit(ctx context.Context, arrival description) {
	if worst, _ := r.gate.against(arrival); worst == notShort || arrival.pod.Critical() {
		return
	}
	current, _ := r.client.getPod(ctx, arrival.pod.Ref)
	if current == nil || current.Status.Phase != corev1.PodPending || current.DeletionTimestamp != nil {
		return
	}
	waived, due := r.awaitJudgement(ctx, arrival)
	if !due {
		return
	}
	if answer := r.env.Admitter.Admit(arrival.pod, waived...); !answer.Admit {
		r.gate.noteRefused(arrival.pod.Owner)
		r.env.Evictor.Reject(r.env.Instance, arrival.pod, RejectionPrefix+answer.Message)
		r.events.record(podEvent(arrival.pod, corev1.EventTypeWarning, reasonEvicted, answer.Message))
	}
}

// awaitJudgement waits while a shortage is being relieved, and at most until the pod starts. The replacement of a
// refused pod always waits for its start: its deletion would be put off anyway, and until then the shortage may end.
func (r *Runtime) awaitJudgement(ctx context.Context, arrival description) (waived []eviction.ConditionType, due bool) {
	replacement := r.gate.hasRefused(arrival.pod.Owner)
	_ = wait.Poll(ctx, shortestInterval, func() bool {
		started, leaving := r.progress(arrival.pod.UID)
		var worst shortage
		worst, waived = r.gate.against(arrival)
		due = worst == unrelieved && !leaving && (started || !replacement)
		return due || worst == notShort || started || leaving
	})
	return waived, due
}

// progress reports whether a pod has had a container besides its sandbox, and whether it is past admission.
func (r *Runtime) progress(uid string) (started, leaving bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.pods[uid]
	if p == nil || p.deleted || p.pod.Terminating || p.ended() {
		return false, true
	}
	return len(p.children) > 1 || slices.ContainsFunc(p.containers, func(c container) bool { return c.id != "" }), false
}
