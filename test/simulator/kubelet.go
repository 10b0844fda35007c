package main

import (
	"cmp"
	"slices"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

const (
	kubeletPeriod  = 10 * time.Second
	cleanupTimeout = 30 * time.Second
)

// kubelet is the documented rule: every ten seconds, if a threshold has tripped, evict the first in rank,
// wait for it to be cleaned up, and look again. Unlike the real one it has fresh figures.
type kubelet struct {
	policy   eviction.Policy
	due      stats.Instant
	metSince map[bool]stats.Instant
	evicted  []string
}

func newKubelet(policy eviction.Policy) contender {
	return &kubelet{policy: policy, metSince: map[bool]stats.Instant{}}
}

func (k *kubelet) restart() { k.due, k.metSince = 0, map[bool]stats.Instant{} }

func (k *kubelet) step(in eviction.Input) eviction.Decision {
	if slices.ContainsFunc(in.Outcomes, func(o eviction.Outcome) bool {
		return o.Kind == eviction.Removed && slices.Contains(k.evicted, o.UID)
	}) {
		k.due = in.Now
	}
	signal := k.policy.Thresholds[0].Signal
	reading := signal.Reading(&in.Summary, in.Now)
	if in.Now < k.due {
		return eviction.Decision{Next: k.due.Sub(in.Now)}
	}
	if reading.Time < k.due || slices.ContainsFunc(in.Pods, func(p pod.Pod) bool { return in.Summary.Pods[p.UID].Memory.Time < k.due }) {
		return eviction.Decision{Measure: []eviction.Measurement{{}}, Next: 20 * time.Millisecond}
	}
	k.due = in.Now.Add(kubeletPeriod)

	var tripped []eviction.Threshold
	for _, threshold := range k.policy.Thresholds {
		if reading.Time == 0 || reading.Available >= threshold.Value.Quantity {
			delete(k.metSince, threshold.Soft)
			continue
		}
		if k.metSince[threshold.Soft] = cmp.Or(k.metSince[threshold.Soft], in.Now); in.Now.Sub(k.metSince[threshold.Soft]) >= threshold.Grace {
			tripped = append(tripped, threshold)
		}
	}
	candidates := slices.DeleteFunc(slices.Clone(in.Pods), func(p pod.Pod) bool { return !p.Evictable() })
	if len(tripped) == 0 || len(candidates) == 0 {
		return eviction.Decision{Next: kubeletPeriod}
	}

	victim := slices.MinFunc(candidates, func(a, b pod.Pod) int { return slices.Compare(kubeletKeys(signal, in, a), kubeletKeys(signal, in, b)) })
	action := eviction.Action{Kind: eviction.Evict, Pod: victim.Ref}
	if again := slices.Contains(k.evicted, victim.UID); tripped[0].Soft && !again {
		action.Grace = k.policy.MaxPodGrace
	}
	k.evicted, k.due = append(k.evicted, victim.UID), in.Now.Add(cleanupTimeout)
	return eviction.Decision{Actions: []eviction.Action{action}, Next: cleanupTimeout}
}

// kubeletKeys sorts the pod that goes first lowest. The provider gives every resource's usage as Memory too.
func kubeletKeys(signal eviction.Signal, in eviction.Input, p pod.Pod) []int64 {
	usage := in.Summary.Pods[p.UID].Memory
	var measured, within int64
	if !usage.Failed {
		measured = 1
	}
	if signal == eviction.PIDAvailable {
		return []int64{int64(p.Priority), measured, -usage.Amount}
	}
	if usage.Amount <= p.Requests.Memory {
		within = 1
	}
	return []int64{measured, within, int64(p.Priority), p.Requests.Memory - usage.Amount}
}
