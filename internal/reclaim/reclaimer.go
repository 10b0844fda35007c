// Package reclaim frees disk space without evicting anybody: it trims logs, collects garbage, runs the
// operator's reclaim hooks, and keeps the reserve.
package reclaim

import (
	"context"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/events"
	"github.com/evictd/evictd/internal/gc"
	"github.com/evictd/evictd/internal/hooks"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/metrics"
	"github.com/evictd/evictd/internal/monitor"
	"github.com/evictd/evictd/internal/publisher"
	"github.com/evictd/evictd/internal/reclaim/logs"
	"github.com/evictd/evictd/internal/reclaim/reserve"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/stats"
)

// reclaimTimeout bounds one round of collection under pressure.
const reclaimTimeout = 10 * time.Minute

// Config is what a reclaimer works with.
type Config struct {
	Settings func() *config.Settings
	Pods     *runtime.Store
	Runtimes *runtime.Set
	Monitor  *monitor.Monitor
	Images   *gc.Usage
	Reserves *reserve.Keeper
	// StateDir is the one place where the unit's sandbox is sure to let the agent write.
	StateDir string
	History  *journal.History
	// EvictionOf returns the record of a pod's eviction, if it was evicted or is being.
	EvictionOf func(uid string) (journal.Record, bool)
	Publisher  *publisher.Publisher
	Spawn      func(func())
	Metrics    *metrics.Metrics
	Log        *slog.Logger
}

// Reclaimer is safe for concurrent use.
type Reclaimer struct {
	Config
	Collector *gc.Collector
	// Outcomes has the end of each action.
	Outcomes chan eviction.Outcome

	life    context.Context
	meter   gc.Meter
	trimmer *logs.Trimmer
	// thresholds are those of the last decision.
	thresholds atomic.Pointer[[]eviction.ThresholdStatus]
}

// Start returns a reclaimer for the open runtimes, which collects on its periods until the context ends.
func Start(ctx context.Context, config Config) *Reclaimer {
	r := &Reclaimer{Config: config, Outcomes: make(chan eviction.Outcome), life: ctx}
	r.thresholds.Store(new([]eviction.ThresholdStatus))
	var sources []gc.Source
	for _, instance := range r.Runtimes.All {
		if instance.Garbage != nil {
			instance.Garbage.Name = instance.Label
			sources = append(sources, *instance.Garbage)
		}
	}
	r.Collector = gc.NewCollector(ctx, gc.Config{
		Sources: sources, Usage: r.Images, Outlook: r.outlook, MakeRoom: r.Reserves.Release, Record: r.recordGarbage, Log: r.Log,
		Settings: func() gc.Settings {
			settings := r.Settings()
			return gc.Settings{Policy: settings.GC, DryRun: settings.DryRun}
		},
		Measure: r.measure, Evicted: r.evicted,
	})
	r.trimmer = r.startTrimmer(ctx)
	if len(sources) > 0 {
		r.Spawn(func() { r.Images.Run(ctx) })
		r.Spawn(func() { r.Collector.Run(ctx) })
	}
	return r
}

func (r *Reclaimer) measure(ctx context.Context, directory string) (stats.Filesystem, error) {
	filesystem, err := r.meter.Measure(ctx, directory)
	return r.Reserves.Discount(filesystem), err
}

func (r *Reclaimer) evicted(uid string) bool {
	_, evicted := r.EvictionOf(uid)
	return evicted
}

// MayHaveGarbage reports whether a Reclaim action could find something to remove.
func (r *Reclaimer) MayHaveGarbage() bool {
	return r.Runtimes.First(func(i *runtime.Instance) bool { return i.Leftovers != nil && i.Leftovers.HasLeftovers() }) != nil ||
		r.Collector.MayHaveGarbage() || r.trimmer.Enabled()
}

// Observe is shown each decision before it is acted on.
func (r *Reclaimer) Observe(decision eviction.Decision) {
	r.thresholds.Store(&decision.Thresholds)
	r.trimmer.Notice()
	if r.Runtimes.First(func(i *runtime.Instance) bool { return i.Containers }) == nil {
		return
	}
	summary := r.Monitor.Summary()
	r.tendReserves(summary.Filesystems)
	r.discountReserves(&summary)
	r.Collector.Notice(summary.Filesystems)
}

// Apply starts a Reclaim or RunHook action, and ignores any other.
func (r *Reclaimer) Apply(action eviction.Action) {
	var work func(eviction.Action) eviction.Outcome
	switch action.Kind {
	case eviction.Reclaim:
		work = r.reclaim
		r.Publisher.Publish(events.Event{Type: events.Reclaim, Signal: action.Signal, Target: action.Target, Message: "Collecting garbage."})
	case eviction.RunHook:
		work = r.runHook
	default:
		return
	}
	r.Spawn(func() {
		select {
		case r.Outcomes <- work(action):
		case <-r.life.Done():
		}
	})
}

// runHook ends at once if a reload has taken the hook away.
func (r *Reclaimer) runHook(action eviction.Action) eviction.Outcome {
	all := r.Settings().Hooks
	if i := slices.IndexFunc(all, func(hook hooks.Hook) bool { return slices.Contains(hook.Reclaims, action.Signal) }); i >= 0 {
		began := time.Now()
		r.Publisher.Call(r.life, all[i], events.Event{Type: events.Reclaim, Signal: action.Signal, Target: action.Target, Message: "Running the hook " + all[i].Name + "."})
		r.Log.Info("ran a reclaim hook", "hook", all[i].Name, "signal", action.Signal, "took", time.Since(began).Round(time.Millisecond))
		r.settle(r.life, action.Signal)
	}
	return eviction.Outcome{Kind: eviction.HookEnded, Signal: action.Signal}
}

// Warnings names what fails.
func (r *Reclaimer) Warnings() []string {
	warnings := slices.Concat(r.Collector.Warnings(), r.Reserves.Warnings(), r.trimmer.Warnings())
	if err := r.Images.Check(); err != nil {
		warnings = append(warnings, "cannot save when the images were last used: "+err.Error())
	}
	return warnings
}
