// Package publisher gives each event to the buffer, and to the hooks and runtimes that want it.
package publisher

import (
	"context"
	"errors"
	"log/slog"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/events"
	"github.com/evictd/evictd/internal/hooks"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/metrics"
	"github.com/evictd/evictd/internal/runtime"
)

// Publisher is safe for concurrent use.
type Publisher struct {
	Buffer *events.Buffer
	// Runtimes, if set, hear of evictions and of killed processes.
	Runtimes *runtime.Set

	life       context.Context
	settings   func() *config.Settings
	metrics    *metrics.Metrics
	log        *slog.Logger
	dispatcher *hooks.Dispatcher
}

// New returns a publisher whose hooks are started by spawn, and end with the context.
func New(ctx context.Context, settings func() *config.Settings, m *metrics.Metrics, log *slog.Logger, spawn func(func())) *Publisher {
	p := &Publisher{Buffer: events.NewBuffer(settings().NodeName, settings().EventBufferSize), life: ctx, settings: settings, metrics: m, log: log}
	p.dispatcher = &hooks.Dispatcher{Go: spawn, Called: p.countCall}
	return p
}

// Resync applies the settings in effect.
func (p *Publisher) Resync() {
	p.Buffer.Resize(p.settings().EventBufferSize)
	for _, hook := range p.settings().Hooks {
		p.metrics.HookFailures.WithLabelValues(hook.Name) // So that the first shows as an increase.
	}
}

// Publish never blocks.
func (p *Publisher) Publish(event events.Event) {
	event = p.buffer(event)
	p.dispatcher.Dispatch(p.life, p.settings().Hooks, event)
	p.tellRuntimes(event)
}

// buffer returns the event with its number. Anyone may read the buffer, so it does not get a victim's processes.
func (p *Publisher) buffer(event events.Event) events.Event {
	victim := event.Victim
	event.DryRun, event.Reason, event.Victim = event.DryRun || p.settings().DryRun, journal.Abridge(event.Reason), nil
	event = p.Buffer.Publish(event)
	event.Victim = victim
	return event
}

// Call publishes the event, and then runs this one hook with it to its end.
func (p *Publisher) Call(ctx context.Context, hook hooks.Hook, event events.Event) eviction.HookStatus {
	err := hook.Call(ctx, p.buffer(event))
	switch p.countCall(hook, err); {
	case err == nil:
		return eviction.HookSucceeded
	case errors.Is(err, hooks.ErrTimeout):
		return eviction.HookTimedOut
	case errors.Is(err, context.Canceled):
		return eviction.HookCutShort
	default:
		return eviction.HookFailed
	}
}

func (p *Publisher) countCall(hook hooks.Hook, err error) {
	p.metrics.HookCalls.WithLabelValues(hook.Name).Inc()
	if err != nil && !errors.Is(err, context.Canceled) {
		p.metrics.HookFailures.WithLabelValues(hook.Name).Inc()
		p.log.Warn("a hook failed", "hook", hook.Name, "error", err)
	}
}
