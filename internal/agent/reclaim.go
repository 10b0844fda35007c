package agent

import (
	"context"
	"fmt"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/stats"
)

// reclaim removes garbage, measuring after each removal and stopping at the target.
func (a *agent) reclaim(ctx context.Context, action eviction.Action) {
	defer a.report(ctx, eviction.Reclaimed, "")
	ctx, cancel := context.WithTimeout(ctx, removeTimeout)
	defer cancel()

	before := a.readAfresh(ctx, action.Signal)
	for _, garbage := range a.local.Garbage() {
		if before.Time == 0 || before.Available >= action.Target {
			return
		}
		if garbage.Remove(ctx) != nil {
			continue // The runtime has logged why.
		}
		after := a.readAfresh(ctx, action.Signal)
		// What a victim leaves is in the record of its eviction.
		if _, evicted := a.ledger.evictionOf(garbage.Pod.UID); !evicted {
			record := journal.Record{
				Time: time.Now().UTC(), Action: journal.RemoveContainer, Ref: garbage.Pod, Signal: action.Signal,
				Message: fmt.Sprintf("The node was low on resource: %s. The pod had ended, so its scratch space was removed. ", action.Signal.Resource()),
			}
			if after.Time != 0 {
				record.Freed = new(max(after.Available-before.Available, 0))
			}
			a.ledger.history.Add(record)
			a.metrics.Removals.WithLabelValues(record.Action).Inc()
			a.Log.Info("removed what an ended pod left", "pod", garbage.Pod.String(), "signal", action.Signal, "freed", optional(record.Freed))
		}
		before = after
	}
}

// readAfresh returns a reading that began after the call, or an unknown one.
func (a *agent) readAfresh(ctx context.Context, of eviction.Signal) stats.Reading {
	const patience = 2 * time.Second
	for asked := stats.Now(); ctx.Err() == nil && stats.Now().Sub(asked) < patience; time.Sleep(time.Millisecond) {
		summary := a.provider.Summary()
		if reading := of.Reading(&summary, stats.Now()); reading.Time >= asked {
			return reading
		}
		signal(a.poke)
	}
	return stats.Reading{}
}
