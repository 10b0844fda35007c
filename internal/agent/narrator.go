package agent

import (
	"context"
	"log/slog"
	"slices"
	"strings"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/events"
	"github.com/evictd/evictd/internal/metrics"
	"github.com/evictd/evictd/internal/monitor/oom"
	"github.com/evictd/evictd/stats"
)

// narrator logs and publishes what differs from one Step to the next.
type narrator struct {
	log        *slog.Logger
	publish    func(events.Event) events.Event
	conditions [3]eviction.Status
	met        map[thresholdKey]bool
	failing    map[string]bool
	overLimit  []eviction.Excess
}

type thresholdKey struct {
	signal eviction.Signal
	soft   bool
}

func newNarrator(log *slog.Logger, publish func(events.Event) events.Event) narrator {
	return narrator{
		log: log, publish: publish, met: map[thresholdKey]bool{}, failing: map[string]bool{},
		conditions: [...]eviction.Status{eviction.False, eviction.False, eviction.False},
	}
}

func (n *narrator) tellSources(sources []stats.Source) {
	for _, source := range sources {
		switch failing := source.Err != nil; {
		case failing && !n.failing[source.Name]:
			n.log.Warn("a source has failed", "source", source.Name, "error", source.Err)
		case !failing && n.failing[source.Name]:
			n.log.Info("a source works again", "source", source.Name)
		}
		n.failing[source.Name] = source.Err != nil
	}
}

// tellOnsets is the part of tell that is about pressure beginning.
func (n *narrator) tellOnsets(decision eviction.Decision) (changed bool) {
	for _, status := range decision.Thresholds {
		changed = status.Met && n.threshold(status) || changed
	}
	for i, condition := range decision.Conditions {
		changed = condition.Status == eviction.True && n.condition(i, condition) || changed
	}
	return changed
}

// tell reports whether a condition or a threshold changed.
func (n *narrator) tell(decision eviction.Decision, wasIdle []metrics.Idle) (changed bool) {
	n.excesses(decision.OverLimit)
	for _, status := range decision.Thresholds {
		changed = n.threshold(status) || changed
		n.idleness(status, wasIdle)
	}
	for i, condition := range decision.Conditions {
		changed = n.condition(i, condition) || changed
	}
	return changed
}

func (n *narrator) condition(i int, condition eviction.Condition) (changed bool) {
	if condition.Status == n.conditions[i] {
		return false
	}
	n.conditions[i] = condition.Status
	n.publish(events.Event{Type: events.Condition, Condition: condition.Type, Status: condition.Status})
	level := slog.LevelWarn
	if condition.Status == eviction.False {
		level = slog.LevelInfo
	}
	n.log.Log(context.Background(), level, "a condition has changed", "condition", condition.Type, "status", condition.Status)
	return true
}

func (n *narrator) threshold(status eviction.ThresholdStatus) (changed bool) {
	key := thresholdKey{status.Threshold.Signal, status.Threshold.Soft}
	if status.Met == n.met[key] {
		return false
	}
	n.met[key] = status.Met
	state, news := eviction.False, "threshold is no longer met"
	if status.Met {
		state, news = eviction.True, "threshold was crossed"
	}
	n.publish(events.Event{Type: events.Threshold, Signal: key.signal, Status: state, Message: "The " + status.Threshold.Kind() + " " + news + "."})
	n.log.Info("a "+news, "signal", key.signal, "kind", status.Threshold.Kind(), "threshold", status.Value, "met", status.Met)
	return true
}

// idleness goes by the code, since the sentence quotes amounts that change at each Step.
func (n *narrator) idleness(status eviction.ThresholdStatus, wasIdle []metrics.Idle) {
	signal, reason := status.Threshold.Signal, status.Reason
	if reason == nil || !reason.Nobody || slices.Contains(wasIdle, metrics.Idle{Signal: signal, Kind: status.Threshold.Kind(), Code: reason.Code}) {
		return
	}
	n.publish(events.Event{Type: events.Idle, Signal: signal, Message: reason.Verdict, Reason: reason})
	n.log.Warn("under pressure, but evicting nobody", "signal", signal, "code", reason.Code, "why", reason.Verdict, "mount", reason.Mount,
		"available", reason.Available, "need", reason.Need, "unowned", optional(reason.Unowned))
}

// excesses alerts once to each pod that is over a limit and may not be evicted.
func (n *narrator) excesses(excesses []eviction.Excess) {
	for _, excess := range excesses {
		if !slices.ContainsFunc(n.overLimit, func(known eviction.Excess) bool { return known.Pod == excess.Pod }) {
			n.publish(events.Event{Type: events.OverLimit, Message: excess.Message}.About(excess.Pod))
			n.log.Error("a critical or protected pod is over its limit", "pod", excess.Pod.String(), "message", strings.TrimSpace(excess.Message))
		}
	}
	n.overLimit = excesses
}

// optional makes a figure that may be unknown fit for a log.
func optional(figure *int64) any {
	if figure == nil {
		return "unknown"
	}
	return *figure
}

func (a *agent) reportOOMKills(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case kill := <-a.OOMKills:
			a.reportOOMKill(kill)
		}
	}
}

// reportOOMKill passes over a kill elsewhere on a machine of which the node is a part.
func (a *agent) reportOOMKill(kill oom.Kill) {
	a.oom.Total()
	ours := a.node == nil || a.node.HostRoot()
	attrs := []any{"process", kill.Process, "cgroup", kill.Cgroup}
	event := events.Event{Type: events.OOMKill, Message: "The kernel's OOM killer took " + kill.Process + "."}
	for _, entry := range append(a.roster.List(), a.roster.Departed()...) {
		if slices.ContainsFunc(entry.Target.Cgroups, func(g *cgroups.Group) bool { return strings.Contains(kill.Cgroup+"/", g.Path()+"/") }) {
			ours, attrs, event = true, append(attrs, "pod", entry.Pod.String()), event.About(entry.Pod.Ref)
			break
		}
	}
	if ours {
		a.publish(event)
		a.Log.Error("the kernel's OOM killer took a process", attrs...)
	}
}
