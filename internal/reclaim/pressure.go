package reclaim

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/gc"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/logging"
	"github.com/evictd/evictd/internal/sys/superblock"
	"github.com/evictd/evictd/stats"
)

// reclaim trims logs and removes garbage, measuring after each removal and stopping at the core's targets.
func (r *Reclaimer) reclaim(action eviction.Action) eviction.Outcome {
	ctx, cancel := context.WithTimeout(r.life, reclaimTimeout)
	defer cancel()
	outcome := eviction.Outcome{Kind: eviction.Reclaimed}
	for _, instance := range r.Runtimes.All {
		if instance.Leftovers != nil {
			r.removeLeftovers(ctx, instance, action)
		}
	}
	// Logs go before garbage, since a trim is quick and makes the room that a daemon needs to remove anything.
	outcome.More = r.trimmer.Trim(ctx)
	// The core asks once for all the disks, and more of them may run short meanwhile.
	served := map[eviction.Signal]bool{}
	for len(r.Collector.Sources) > 0 && ctx.Err() == nil {
		goals := slices.DeleteFunc(r.goals(), func(goal gc.Goal) bool { return served[goal.Signal] })
		if len(goals) == 0 {
			// The disk was unknown for a moment, as when a runtime moves it. The core will ask again.
			outcome.More = outcome.More || !served[action.Signal]
			break
		}
		outcome.More = r.Collector.Reclaim(ctx, goals) || outcome.More
		for _, goal := range goals {
			served[goal.Signal] = true
		}
	}
	return outcome
}

// goals returns the target of each disk threshold that has tripped.
func (r *Reclaimer) goals() (goals []gc.Goal) {
	summary := r.Monitor.Summary()
	for _, t := range *r.thresholds.Load() {
		of := t.Threshold.Signal
		if filesystem, _ := summary.Filesystem(of.Filesystem()); t.Tripped && t.Known && filesystem.Device != 0 {
			goals = append(goals, gc.Goal{Device: filesystem.Device, Signal: of, Amount: t.Target, Why: fmt.Sprintf("the node was low on %s", of.Resource())})
		}
	}
	return goals
}

// outlook returns the highest threshold on a device, and how fast the device is filling.
func (r *Reclaimer) outlook(device uint64, resource eviction.Resource) (highest int64, decline stats.Trend) {
	summary := r.Monitor.Summary()
	for _, t := range *r.thresholds.Load() {
		of := t.Threshold.Signal
		if filesystem, watched := summary.Filesystem(of.Filesystem()); watched && filesystem.Device == device && of.Resource() == resource {
			reading := of.Reading(&summary, stats.Now())
			highest, decline = max(highest, t.Value, t.Threshold.Value.Of(reading.Capacity)), reading.Decline
		}
	}
	return highest, decline
}

// settle waits until what has been deleted shows in a signal, if that is a disk's.
func (r *Reclaimer) settle(ctx context.Context, signal eviction.Signal) {
	summary := r.Monitor.Summary()
	if filesystem, watched := summary.Filesystem(signal.Filesystem()); watched {
		superblock.Settle(ctx, superblock.Unknown, filesystem.Path)
	}
}

func (r *Reclaimer) removeLeftovers(ctx context.Context, instance *runtime.Instance, action eviction.Action) {
	read := func() stats.Reading {
		summary := r.Monitor.Fresh(ctx, action.Signal)
		r.Discount(&summary)
		return action.Signal.Reading(&summary, stats.Now())
	}
	summary := r.Monitor.Summary()
	filesystem, watched := summary.Filesystem(action.Signal.Filesystem())
	before, unsettled := read(), false
	for _, ended := range instance.Leftovers.Leftovers() {
		if before.Time == 0 || before.Available >= action.Target {
			return
		}
		if instance.Remove(ctx, runtime.Victim{Pod: ended, Stopped: true}) != nil {
			continue // The runtime has logged why.
		}
		unsettled = watched && superblock.SettleBriefly(ctx, superblock.Unknown, filesystem.Path)
		after := read()
		// What a victim leaves is in the record of its eviction.
		if !r.evicted(ended.UID) {
			record := journal.Record{
				Time: time.Now().UTC(), Action: journal.RemoveContainer, Ref: ended, Signal: action.Signal,
				Message: fmt.Sprintf("The node was low on resource: %s. The pod had ended, so its scratch space was removed. ", action.Signal.Resource()),
			}
			if after.Time != 0 {
				record.Freed = new(max(after.Available-before.Available, 0))
			}
			r.record(record)
			r.Log.Info("removed what an ended pod left", "pod", ended.String(), "signal", action.Signal, "freed", logging.Optional(record.Freed))
		}
		before = after
	}
	if unsettled && before.Available < action.Target {
		r.settle(ctx, action.Signal)
	}
}
