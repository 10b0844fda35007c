package controller

import (
	"context"
	"log/slog"
	"slices"
	"strings"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/events"
	"github.com/evictd/evictd/internal/metrics"
	"github.com/evictd/evictd/internal/sys/logging"
	"github.com/evictd/evictd/stats"
)

// transitions logs and publishes what differs from one Step to the next.
type transitions struct {
	log        *slog.Logger
	publish    func(events.Event)
	conditions [3]eviction.Status
	met        map[thresholdKey]bool
	// named has the tripped thresholds whose cause has been reported.
	named     map[thresholdKey]bool
	failing   map[string]bool
	overLimit []eviction.Excess
	// disksUnread means that the disks are unknown on purpose, as at each start beside a kubelet. That is no news.
	disksUnread bool
}

type thresholdKey struct {
	signal eviction.Signal
	soft   bool
}

func newTransitions(log *slog.Logger, publish func(events.Event)) transitions {
	return transitions{
		log: log, publish: publish, met: map[thresholdKey]bool{}, named: map[thresholdKey]bool{}, failing: map[string]bool{},
		conditions: [...]eviction.Status{eviction.False, eviction.False, eviction.False},
	}
}

func (t *transitions) reportSources(sources []stats.Source) {
	for _, source := range sources {
		switch failing := source.Err != nil; {
		case failing && !t.failing[source.Name]:
			t.log.Warn("a source has failed", "source", source.Name, "error", source.Err)
		case !failing && t.failing[source.Name]:
			t.log.Info("a source works again", "source", source.Name)
		}
		t.failing[source.Name] = source.Err != nil
	}
}

// reportOnsets is the part of report that is about pressure beginning.
func (t *transitions) reportOnsets(decision eviction.Decision) (changed bool) {
	for _, status := range decision.Thresholds {
		changed = status.Met && t.threshold(status) || changed
	}
	for i, condition := range decision.Conditions {
		changed = condition.Status == eviction.True && t.condition(i, condition) || changed
	}
	return changed
}

// report returns whether a condition or a threshold changed.
func (t *transitions) report(decision eviction.Decision, wasIdle []metrics.Idle) (changed bool) {
	t.excesses(decision.OverLimit)
	for _, status := range decision.Thresholds {
		changed = t.threshold(status) || changed
		t.reportIdle(status, wasIdle)
	}
	for i, condition := range decision.Conditions {
		changed = t.condition(i, condition) || changed
	}
	return changed
}

func (t *transitions) condition(i int, condition eviction.Condition) (changed bool) {
	if condition.Status == t.conditions[i] || t.disksUnread && condition.Type == eviction.DiskPressure && condition.Status == eviction.Unknown {
		return false
	}
	t.conditions[i] = condition.Status
	t.publish(events.Event{Type: events.Condition, Condition: condition.Type, Status: condition.Status})
	level := slog.LevelWarn
	if condition.Status == eviction.False {
		level = slog.LevelInfo
	}
	t.log.Log(context.Background(), level, "a condition has changed", "condition", condition.Type, "status", condition.Status)
	return true
}

func (t *transitions) threshold(status eviction.ThresholdStatus) (changed bool) {
	key := thresholdKey{status.Threshold.Signal, status.Threshold.Soft}
	if status.Met == t.met[key] {
		return false
	}
	t.met[key] = status.Met
	state, news := eviction.False, "threshold is no longer met"
	if status.Met {
		state, news = eviction.True, "threshold was crossed"
	}
	t.publish(events.Event{Type: events.Threshold, Signal: key.signal, Status: state, Message: "The " + status.Threshold.Kind() + " " + news + "."})
	t.log.Info("a "+news, "signal", key.signal, "kind", status.Threshold.Kind(), "threshold", status.Value, "met", status.Met)
	return true
}

// reportIdle goes by the code, since the sentence quotes amounts that change at each Step. It reports again when
// a growing cause is first found, but not when that changes, as two may take turns.
func (t *transitions) reportIdle(status eviction.ThresholdStatus, wasIdle []metrics.Idle) {
	signal, reason := status.Threshold.Signal, status.Reason
	key := thresholdKey{signal, status.Threshold.Soft}
	if t.named[key] = t.named[key] && status.Tripped; reason == nil || !reason.Nobody {
		return
	}
	named := len(reason.Causes) > 0 && reason.Causes[0].Gained > 0
	if (t.named[key] || !named) && slices.ContainsFunc(wasIdle, func(i metrics.Idle) bool {
		return i.Signal == signal && i.Kind == status.Threshold.Kind() && i.Code == reason.Code
	}) {
		return
	}
	message := reason.Verdict
	if t.named[key] = t.named[key] || named; len(reason.Causes) > 0 {
		message += "; " + reason.Causes[0].String()
	}
	t.publish(events.Event{Type: events.Idle, Signal: signal, Message: message, Reason: reason})
	t.log.Warn("under pressure, but evicting nobody", "signal", signal, "code", reason.Code, "why", message, "mount", reason.Mount,
		"available", reason.Available, "need", reason.Need, "unowned", logging.Optional(reason.Unowned))
}

// excesses alerts once to each pod that is over a limit and may not be evicted.
func (t *transitions) excesses(excesses []eviction.Excess) {
	for _, excess := range excesses {
		if !slices.ContainsFunc(t.overLimit, func(known eviction.Excess) bool { return known.Pod == excess.Pod }) {
			t.publish(events.Event{Type: events.OverLimit, Message: excess.Message}.About(excess.Pod))
			t.log.Error("a critical or protected pod is over its limit", "pod", excess.Pod.String(), "message", strings.TrimSpace(excess.Message))
		}
	}
	t.overLimit = excesses
}
