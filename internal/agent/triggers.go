package agent

import (
	"context"
	"slices"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/config"
)

// stallTriggerPercent wakes the loop well below any useful stall threshold.
const stallTriggerPercent = 5

// startTriggers has the kernel wake the loop, in the ways that the settings and the host allow.
func (a *agent) startTriggers(ctx context.Context, settings *config.Settings) context.CancelFunc {
	ctx, cancel := context.WithCancel(ctx)
	if a.node == nil {
		return cancel
	}
	if watchesStall(settings) {
		a.workers.Go(func() {
			err := a.node.NotifyMemoryStall(ctx, stallTriggerPercent, func() {
				a.metrics.StallWakeups.Inc()
				signal(a.poke)
			})
			if err != nil {
				a.Log.Warn("stalls are only looked for once a second", "error", err)
			}
		})
	}
	hard := slices.IndexFunc(settings.Policy.Thresholds, func(t eviction.Threshold) bool { return t.Signal == eviction.MemoryAvailable && !t.Soft })
	if hard >= 0 && settings.MemcgNotification && a.hierarchy.Mode() != cgroups.V2 {
		a.workers.Go(func() {
			err := a.provider.NotifyMemory(ctx, settings.Policy.Thresholds[hard].Value.Of, func() {
				a.metrics.MemoryWakeups.Inc()
				signal(a.poke)
			})
			if err != nil {
				a.Log.Info("memory is only polled", "error", err)
			}
		})
	}
	return cancel
}

func watchesStall(settings *config.Settings) bool {
	return slices.ContainsFunc(settings.Policy.Thresholds, func(t eviction.Threshold) bool { return t.Signal == eviction.MemoryStall })
}
