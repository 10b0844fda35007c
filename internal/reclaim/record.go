package reclaim

import (
	"fmt"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/events"
	"github.com/evictd/evictd/internal/gc"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/sys/logging"
	"github.com/evictd/evictd/pod"
)

// record puts a removal in the history and among the events, and counts it if it was real.
func (r *Reclaimer) record(record journal.Record) {
	r.History.Add(record)
	r.Publisher.Publish(events.Of(record.Action, record))
	if !record.DryRun {
		r.Metrics.Removals.WithLabelValues(record.Action).Inc()
	}
}

func (r *Reclaimer) recordGarbage(item gc.Item) {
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
	log := r.Log.With("runtime", item.Runtime, "kind", item.Kind, "name", item.Name, "id", item.ID, "why", item.Why)
	switch {
	case item.Outcome == gc.Failed:
		r.Metrics.RemovalFailures.WithLabelValues(record.Action).Inc()
		log.Warn("cannot remove garbage; going on without it", "error", item.Error)
	case record.DryRun:
		if !r.History.Pretended(record) {
			r.record(record)
			log.Info("would remove garbage", "dryRun", true)
		}
	default:
		r.record(record)
		if item.Freed != nil {
			r.Metrics.RemovedBytes.WithLabelValues(record.Action).Add(float64(*item.Freed))
		}
		log.Info("removed garbage", "freed", logging.Optional(item.Freed))
	}
}
