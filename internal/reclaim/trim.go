package reclaim

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/reclaim/logs"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/quantity"
)

func (r *Reclaimer) startTrimmer(ctx context.Context) *logs.Trimmer {
	return logs.Start(ctx, logs.Config{
		Daemons: slices.DeleteFunc(slices.Clone(r.Runtimes.All), func(i *runtime.Instance) bool { return i.Logs == nil }),
		Goals:   r.goals, Measure: r.measure, Record: r.recordTrim, Spawn: r.Spawn,
		Settings: func() (int64, bool) {
			settings := r.Settings()
			return settings.TrimLogsTo, settings.DryRun
		},
	})
}

func (r *Reclaimer) recordTrim(trim logs.Trim) {
	record := journal.Record{
		Time: time.Now().UTC(), Action: journal.TrimLog, Ref: trim.Pod, Signal: trim.Signal, Freed: &trim.Freed, DryRun: trim.DryRun,
		Message: fmt.Sprintf("The node was low on resource: %s. The container's log was cut down to its last %s. ", trim.Signal.Resource(), quantity.Format(trim.Keep)),
	}
	log := r.Log.With("pod", trim.Pod.String(), "signal", trim.Signal)
	if trim.Err != nil {
		r.Metrics.RemovalFailures.WithLabelValues(record.Action).Inc()
		log.Warn("cannot trim a log", "error", trim.Err)
	}
	switch {
	case trim.DryRun && !r.History.Pretended(record):
		r.record(record)
		log.Info("would trim a log", "dryRun", true)
	case !trim.DryRun && trim.Freed > 0:
		r.record(record)
		r.Metrics.RemovedBytes.WithLabelValues(record.Action).Add(float64(trim.Freed))
		log.Info("trimmed a log", "freed", trim.Freed)
		// The pod must not be ranked by what it no longer holds.
		if _, live := r.Pods.Get(trim.Pod.UID); live {
			r.Monitor.MeasureDisk(trim.Pod.UID, 0)
		}
	}
}
