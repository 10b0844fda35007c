package agent

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/gc"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/stats"
)

func (a *agent) mayHaveGarbage() bool {
	return a.local != nil && a.local.HasGarbage() || a.collector.MayHaveGarbage()
}

// reclaim removes garbage, measuring after each removal and stopping at the target.
func (a *agent) reclaim(ctx context.Context, action eviction.Action) {
	outcome := eviction.Outcome{Kind: eviction.Reclaimed}
	defer func() {
		select {
		case a.outcomes <- outcome:
		case <-ctx.Done():
		}
	}()
	removing, cancel := context.WithTimeout(ctx, removeTimeout)
	defer cancel()

	if a.local != nil {
		a.reclaimScratch(removing, action)
	}
	// The core asks once for all the disks, and more of them may run short meanwhile.
	var served []gc.Goal
	for len(a.stores) > 0 && removing.Err() == nil {
		goals := slices.DeleteFunc(a.pressureGoals(), func(goal gc.Goal) bool {
			return slices.ContainsFunc(served, func(old gc.Goal) bool { return old.Signal == goal.Signal })
		})
		if len(goals) == 0 {
			// The disk was unknown for a moment, as when a runtime moves it. The core will ask again.
			outcome.More = outcome.More || !slices.ContainsFunc(served, func(goal gc.Goal) bool { return goal.Signal == action.Signal })
			break
		}
		outcome.More = a.collector.Reclaim(removing, goals) || outcome.More
		served = append(served, goals...)
	}
}

// pressureGoals returns the target of each disk threshold that has tripped.
func (a *agent) pressureGoals() (goals []gc.Goal) {
	summary := a.provider.Summary()
	for _, t := range a.view.Load().decision.Thresholds {
		of := t.Threshold.Signal
		if filesystem, watched := summary.Filesystem(of.Filesystem()); watched && t.Tripped && t.Known && filesystem.Device != 0 {
			reclaim := t.Threshold.MinimumReclaim.Of(of.Reading(&summary, stats.Now()).Capacity)
			goals = append(goals, gc.Goal{
				Device: filesystem.Device, Signal: of, Amount: t.Value + min(reclaim, math.MaxInt64-t.Value),
				Why: fmt.Sprintf("the node was low on %s", of.Resource()),
			})
		}
	}
	return goals
}

// reclaimScratch removes what ended local pods have left.
func (a *agent) reclaimScratch(ctx context.Context, action eviction.Action) {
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
			a.enterRemoval(record)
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
		summary := a.summary()
		if reading := of.Reading(&summary, stats.Now()); reading.Time >= asked {
			return reading
		}
		signal(a.poke)
	}
	return stats.Reading{}
}
