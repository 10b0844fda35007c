package agent

import (
	"context"
	"fmt"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/gc"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/cri"
	"github.com/evictd/evictd/internal/runtime/kube"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

// collection is the agent's part in garbage collection.
type collection struct {
	stores    []gc.Source
	usage     *gc.Usage
	meter     gc.Meter
	collector *gc.Collector
}

// collectOptions says how a runtime's store is collected.
type collectOptions struct {
	// PressureOnly leaves periodic collection to another, such as the kubelet.
	PressureOnly bool
	// Check fails while the daemon is down or hung, and must not wait.
	Check func() error
}

// openUsage comes before the runtimes, which report the use of images.
func (a *agent) openUsage() {
	var err error
	if a.usage, err = gc.OpenUsage(a.dirs.state); err != nil {
		a.Log.Warn("the images' times are damaged; starting afresh and setting the file aside", "error", err)
	}
}

// collectFrom adds a runtime's store, under the name that follow gave the runtime. It is
// called while the runtimes are connected.
func (a *agent) collectFrom(name string, store gc.Store, options collectOptions) {
	// A kubelet that has no pod yet cannot be told from its store.
	kubelets := name == cri.Name && a.Settings.Uses(kube.Name)
	a.stores = append(a.stores, gc.Source{Name: name, Store: store, PressureOnly: options.PressureOnly || kubelets, Check: options.Check})
}

// imageUsed notes that a container has just had the images, given by ID or name. It never
// waits, and may be called from any goroutine.
func (a *agent) imageUsed(images ...string) { a.usage.Used(time.Now(), images...) }

// makeCollector comes after the runtimes, and before the first settings are applied.
func (a *agent) makeCollector(ctx context.Context) {
	a.collector = gc.NewCollector(ctx, gc.Config{
		Sources: a.stores, Usage: a.usage, Measure: a.measureDisk, Outlook: a.outlook, MakeRoom: a.makeRoom, Record: a.recordRemoval, Log: a.Log.Logger,
		Settings: func() gc.Settings {
			settings := a.current.Load().settings
			return gc.Settings{Policy: settings.GC, DryRun: settings.DryRun}
		},
		Evicted: func(uid string) bool {
			_, evicted := a.ledger.evictionOf(uid)
			return evicted
		},
	})
	a.observers = append(a.observers, func(eviction.Decision) {
		if len(a.stores) > 0 {
			a.collector.Notice(a.summary().Filesystems)
		}
	})
}

func (a *agent) startCollecting(ctx context.Context) {
	if len(a.stores) > 0 {
		a.workers.Go(func() { a.usage.Run(ctx) })
		a.workers.Go(func() { a.collector.Run(ctx) })
	}
}

// spareImages keeps a victim's images for when it comes back.
func (a *agent) spareImages(victim runtime.Entry) { a.usage.Evicted(time.Now(), victim.Images...) }

func (a *agent) measureDisk(ctx context.Context, directory string) (stats.Filesystem, error) {
	filesystem, err := a.meter.Measure(ctx, directory)
	return a.reserves.Discount(filesystem), err
}

// outlook returns the highest threshold on a device, and how fast the device is filling.
func (a *agent) outlook(device uint64, resource eviction.Resource) (highest int64, decline stats.Trend) {
	v := a.view.Load()
	if v == nil {
		return 0, decline
	}
	summary := a.provider.Summary()
	for _, t := range v.decision.Thresholds {
		of := t.Threshold.Signal
		if filesystem, watched := summary.Filesystem(of.Filesystem()); watched && filesystem.Device == device && of.Resource() == resource {
			reading := of.Reading(&summary, stats.Now())
			highest, decline = max(highest, t.Value, t.Threshold.Value.Of(reading.Capacity)), reading.Decline
		}
	}
	return highest, decline
}

func (a *agent) recordRemoval(item gc.Item) {
	record := journal.Record{
		Time: time.Now().UTC(), Action: journal.RemoveImage, Ref: pod.Ref{Name: item.Name, UID: item.ID}, Signal: item.Signal,
		Freed: item.Freed, DryRun: item.Outcome == gc.WouldRemove,
		Message: fmt.Sprintf("The %s of %s was garbage: %s. ", item.Kind, item.Runtime, item.Why),
	}
	if item.Kind == gc.KindContainer || item.Kind == gc.KindSandbox {
		record.Action, record.Name, record.Namespace = journal.RemoveContainer, item.Pod.Name, item.Pod.Namespace
		record.Message = fmt.Sprintf("The %s %s of %s was garbage: %s. ", item.Kind, item.Name, item.Runtime, item.Why)
	}
	if item.Signal.Resource() == eviction.Inodes {
		record.Freed = item.FreedInodes
	}
	log := a.Log.With("runtime", item.Runtime, "kind", item.Kind, "name", item.Name, "id", item.ID, "why", item.Why)
	switch {
	case item.Outcome == gc.Failed:
		a.metrics.RemovalFailures.WithLabelValues(record.Action).Inc()
		log.Warn("cannot remove garbage; going on without it", "error", item.Error)
	case record.DryRun:
		if !a.ledger.history.Pretended(record) {
			a.enterRemoval(record)
			log.Info("would remove garbage", "dryRun", true)
		}
	default:
		a.enterRemoval(record)
		a.metrics.Removals.WithLabelValues(record.Action).Inc()
		if item.Freed != nil {
			a.metrics.RemovedBytes.WithLabelValues(record.Action).Add(float64(*item.Freed))
		}
		log.Info("removed garbage", "freed", optional(item.Freed))
	}
}

func (a *agent) collectionWarnings() []string {
	warnings := append(a.collector.Warnings(), a.reserves.Warnings()...)
	if err := a.usage.Check(); err != nil {
		warnings = append(warnings, "cannot save when the images were last used: "+err.Error())
	}
	return warnings
}
