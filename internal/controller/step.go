package controller

import (
	"slices"
	"strings"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/recording"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

// step makes one Step, starts what it asks for, and returns the pause until the next.
func (c *Controller) step() time.Duration {
	// The policy is read once, so that a reload cannot make a pretended eviction real.
	policy, before, last := c.policy(), c.state, c.Snapshot()
	input := c.input()
	var decision eviction.Decision
	c.state, decision = eviction.Step(policy, before, input)
	for _, status := range decision.Thresholds {
		if reason := status.Reason; reason != nil && (reason.Nobody || evicts(reason)) {
			reason.Causes = c.Monitor.Causes(reason.Signal, &input.Summary, reason.Ranking, true)
		}
	}

	next := &Snapshot{At: input.Now, Decision: decision, State: c.state, Idle: idleAfter(last.Idle, decision), Ready: last.Ready || c.placement != unchecked && c.Monitor.Ready()}
	c.snapshot.Store(next)
	c.Admitter.Observe(decision.Conditions, input.Now.Add(stalledAfter))
	c.Admitter.Queue.Observe(decision.Thresholds)
	c.Reclaimer.Observe(decision)
	for _, instance := range c.Runtimes.All {
		if instance.Observe != nil {
			instance.Observe(runtime.Observation{Decision: decision, Ready: next.Ready, Cordoned: c.Admitter.Cordon.Order() != nil, DryRun: policy.DryRun})
		}
	}

	// Publishing may start a hook, so it follows the acting. Causes are published before their effects.
	announce := c.Evictor.Apply(&c.state, decision, policy.DryRun)
	changed := c.transitions.reportOnsets(decision)
	announce()
	path := c.Recorder.Add(recording.Step{Settings: c.recorded, State: before, Input: input, Decision: decision})
	for _, action := range decision.Actions {
		if c.Reclaimer.Apply(action); action.Reason != nil {
			c.Evictor.Link(action.Pod.UID, path, pressureSince(action, decision.Conditions))
		}
	}
	c.Monitor.Measure(decision, &input.Summary)

	c.transitions.disksUnread = c.placement == unchecked
	changed = c.transitions.report(decision, last.Idle) || changed
	c.transitions.reportSources(c.Sources())
	underPressure := slices.ContainsFunc(decision.Conditions, func(c eviction.Condition) bool { return c.Status == eviction.True })
	c.Evictor.Checkpoint(&c.state, changed, underPressure)
	c.Stepped.Send()
	return decision.Next
}

func (c *Controller) input() eviction.Input {
	// These come before the pods are read: a runtime lists its pods before it has answered, and
	// an order names a pod that was listed.
	starting := stats.Now().Sub(c.began) < firstListTimeout
	input := eviction.Input{MorePods: starting && (c.Runtimes.Pending() || c.Reclaimer.Collector.Pending()), Outcomes: c.outcomes}
	c.outcomes = nil
	c.Evictor.Feed(&input)
	c.syncPods()
	input.Pods, input.Garbage, input.Summary = c.pods, c.Reclaimer.MayHaveGarbage(), c.Monitor.Summary()
	c.Reclaimer.Discount(&input.Summary)
	if c.placement == unchecked {
		forgetDisks(&input.Summary)
	}
	input.Now = stats.Now()
	return input
}

func (c *Controller) syncPods() {
	revision := c.Pods.Revision()
	if revision == c.revision {
		return
	}
	entries := c.Pods.List()
	c.revision, c.pods = revision, podsByUID(entries)
	targets := make([]stats.Target, len(entries))
	var images []string
	for i := range entries {
		targets[i], images = entries[i].Target, append(images, entries[i].Images...)
	}
	slices.Sort(images)
	c.Reclaimer.Images.Used(time.Now(), slices.Compact(images)...)
	c.Monitor.Track(targets)
	c.Evictor.PodsChanged()
	c.Admitter.PodsChanged.Send()
	c.Admitter.Queue.Due.Send()
}

// podsByUID gives the order in which the core keeps its accounts, so that it need not search them.
func podsByUID(entries []runtime.Entry) []pod.Pod {
	listed := make([]*pod.Pod, len(entries))
	for i := range entries {
		listed[i] = &entries[i].Pod
	}
	slices.SortFunc(listed, func(a, b *pod.Pod) int { return strings.Compare(a.UID, b.UID) })
	pods := make([]pod.Pod, len(listed))
	for i := range listed {
		pods[i] = *listed[i]
	}
	return pods
}

// pressureSince returns when the condition arose that an eviction answers, if it answers one.
func pressureSince(action eviction.Action, conditions []eviction.Condition) time.Time {
	for _, condition := range conditions {
		if condition.Type == action.Signal.Condition() && condition.Status == eviction.True {
			return condition.Since.Wall().UTC().Truncate(time.Millisecond)
		}
	}
	return time.Time{}
}
