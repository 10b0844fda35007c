package agent

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/events"
	"github.com/evictd/evictd/internal/hooks"
	"github.com/evictd/evictd/internal/journal"
)

// openEvents makes a.publish, which never waits and may be called once settings are applied.
func (a *agent) openEvents(ctx context.Context) {
	a.events = events.NewBuffer(a.Settings.NodeName, a.Settings.EventBufferSize)
	dispatcher := &hooks.Dispatcher{Go: a.workers.Go, Called: a.hookCalled}
	a.publish = func(event events.Event) events.Event {
		settings := a.current.Load().settings
		event.DryRun, event.Reason = event.DryRun || settings.DryRun, journal.Abridge(event.Reason)
		event = a.events.Publish(event)
		dispatcher.Dispatch(ctx, settings.Hooks, event)
		return event
	}
}

// enterRemoval puts a removal in the history and among the events.
func (a *agent) enterRemoval(record journal.Record) {
	a.ledger.history.Add(record)
	a.publish(events.Of(record.Action, record))
}

func (a *agent) hookCalled(hook hooks.Hook, err error) {
	a.metrics.HookCalls.WithLabelValues(hook.Name).Inc()
	if err != nil && !errors.Is(err, context.Canceled) {
		a.metrics.HookFailures.WithLabelValues(hook.Name).Inc()
		a.Log.Warn("a hook failed", "hook", hook.Name, "error", err)
	}
}

// runReclaimHook reports back however it goes, even if a reload has taken the hook away.
func (a *agent) runReclaimHook(ctx context.Context, action eviction.Action) {
	all := a.current.Load().settings.Hooks
	if i := slices.IndexFunc(all, func(hook hooks.Hook) bool { return slices.Contains(hook.Reclaims, action.Signal) }); i >= 0 {
		event := a.publish(events.Event{Type: events.Reclaim, Signal: action.Signal, Target: action.Target, Message: "Running the hook " + all[i].Name + "."})
		began := time.Now()
		a.hookCalled(all[i], all[i].Call(ctx, event))
		a.Log.Info("ran a reclaim hook", "hook", all[i].Name, "signal", action.Signal, "took", time.Since(began).Round(time.Millisecond))
	}
	select {
	case a.outcomes <- eviction.Outcome{Kind: eviction.HookEnded, Signal: action.Signal}:
	case <-ctx.Done():
	}
}
