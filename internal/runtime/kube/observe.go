package kube

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/runtime"
)

// observed is what the last decision held, so that an event tells only of a change.
type observed struct {
	starved   []eviction.Resource
	overLimit []eviction.Excess
}

// observe reports a decision to the cluster, which gets no condition or taint from a dry run.
func (r *Runtime) observe(decision runtime.Observation) {
	sizing := slices.ContainsFunc(decision.Measure, func(m eviction.Measurement) bool {
		return m.UID == "" && (m.Resource == eviction.Storage || m.Resource == eviction.Inodes)
	})
	if r.sizing.Swap(sizing) != sizing {
		r.podsDue.Send()
	}

	r.noteShortages(decision)
	r.status.stepped(decision.Ready, r.misplaced())
	if decision.DryRun {
		r.node.wanted.Store(nil)
		return
	}
	settings := r.env.Settings()
	wanted := nodeState{cordoned: decision.Cordoned, style: TaintStyle{settings.AutoscalerTaints, corev1.TaintEffect(settings.MemoryTaintEffect)}}
	for i, p := range pressures {
		wanted.preferring[i] = slices.Contains(decision.LeftToKubelet, p.condition)
		for _, condition := range decision.Conditions {
			if condition.Type == p.condition && (decision.Ready || condition.Status == eviction.True) {
				wanted.statuses[i] = corev1.ConditionStatus(condition.Status)
			}
		}
	}
	r.node.want(wanted)

	seen := observed{overLimit: decision.OverLimit}
	for _, t := range decision.Thresholds {
		if starved := t.Threshold.Signal.Resource(); t.Tripped && !slices.Contains(seen.starved, starved) {
			seen.starved = append(seen.starved, starved)
			if !slices.Contains(r.seen.starved, starved) {
				r.events.record(nodeEvent(r.client.node, corev1.EventTypeWarning, reasonThresholdMet, "Attempting to reclaim "+string(starved)))
			}
		}
	}
	for _, excess := range decision.OverLimit {
		if slices.ContainsFunc(r.seen.overLimit, func(e eviction.Excess) bool { return e.Pod == excess.Pod }) {
			continue
		}
		if entry, listed := r.env.Pods.Get(excess.Pod.UID); listed && entry.Pod.Runtime == Name {
			r.events.record(podEvent(entry.Pod, corev1.EventTypeWarning, reasonOverLimit, excess.Message+"It is critical or protected, and is not evicted. "))
		}
	}
	r.seen = seen
}
