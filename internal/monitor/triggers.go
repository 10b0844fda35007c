package monitor

import (
	"context"
	"sync"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/stats"
)

// stallTriggerPercent wakes the controller well below any useful stall threshold.
const stallTriggerPercent = 5

// triggers says what the kernel is asked to report.
type triggers struct {
	stats.Accounting
	// memory is the hard threshold for a cgroup v1 eventfd, if memcg is set.
	memcg  bool
	memory eviction.Value
}

// RunTriggers has the kernel wake the controller, in the ways that the settings and the host allow.
// Arming and closing a trigger block a thread in the kernel, so a reload replaces the triggers
// only if they change, and only once the old ones have ended.
func (m *Monitor) RunTriggers(ctx context.Context) {
	var armed triggers
	disarm := func() {}
	m.triggersDue.Serve(ctx, func() {
		if wanted := m.wantedTriggers(); wanted != armed && m.config.Node != nil {
			disarm()
			armed, disarm = wanted, m.arm(ctx, wanted)
		}
	})
	disarm()
}

func (m *Monitor) wantedTriggers() triggers {
	settings := m.config.Settings()
	wanted := triggers{Accounting: accountingOf(settings)}
	for _, t := range settings.Policy.Thresholds {
		if t.Signal == eviction.MemoryAvailable && !t.Soft && settings.MemcgNotification && m.config.Hierarchy.Mode() != cgroups.V2 {
			wanted.memcg, wanted.memory = true, t.Value
		}
	}
	return wanted
}

func (m *Monitor) arm(ctx context.Context, wanted triggers) (disarm func()) {
	ctx, cancel := context.WithCancel(ctx)
	var listening sync.WaitGroup
	wake := func(wakeups interface{ Inc() }) func() {
		return func() {
			wakeups.Inc()
			m.RefreshDue.Send()
		}
	}
	if wanted.Stall {
		listening.Go(func() {
			if err := m.config.Node.NotifyMemoryStall(ctx, stallTriggerPercent, wake(m.config.Metrics.StallWakeups)); err != nil {
				m.config.Log.Warn("stalls are only looked for once a second", "error", err)
			}
		})
	}
	if wanted.memcg {
		listening.Go(func() {
			if err := m.NotifyMemory(ctx, wanted.memory.Of, wake(m.config.Metrics.MemoryWakeups)); err != nil {
				m.config.Log.Info("memory is only polled", "error", err)
			}
		})
	}
	return func() {
		cancel()
		listening.Wait()
	}
}
