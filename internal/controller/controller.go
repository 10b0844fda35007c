// Package controller is the loop. It owns the core's state and the clock, leaves every choice to
// [eviction.Step], and publishes one immutable snapshot of the result.
package controller

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/admit"
	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/events"
	"github.com/evictd/evictd/internal/evictor"
	"github.com/evictd/evictd/internal/metrics"
	"github.com/evictd/evictd/internal/monitor"
	"github.com/evictd/evictd/internal/reclaim"
	"github.com/evictd/evictd/internal/recording"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/wait"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

const (
	// firstReadingTimeout is how long the first Step waits for the filesystems and the
	// runtimes, so that it does not take them to be unknown or empty.
	firstReadingTimeout = 250 * time.Millisecond
	// firstListTimeout is how long a choice of victim waits for the runtimes after the start.
	firstListTimeout = 10 * time.Second
	// calmPeriod is how long readings alone stand in for Steps on a healthy node.
	calmPeriod = 2 * time.Second
)

// Config is what a controller works with.
type Config struct {
	Settings  func() *config.Settings
	Pods      *runtime.Store
	Runtimes  *runtime.Set
	Monitor   *monitor.Monitor
	Evictor   *evictor.Evictor
	Reclaimer *reclaim.Reclaimer
	Admitter  *admit.Admitter
	Recorder  *recording.Recorder
	// StateDirErr says why there is no state directory, if there is none.
	StateDirErr func() error
	// Wake asks for a Step on what has come in. Stepped is sent after each.
	Wake, Stepped wait.Signal
	Metrics       *metrics.Metrics
	Publish       func(events.Event)
	Log           *slog.Logger
}

// Controller is for one goroutine, but for Snapshot and Sources.
type Controller struct {
	Config
	snapshot atomic.Pointer[Snapshot]

	began stats.Instant
	state eviction.State
	// recorded is the settings as a recording has them, made anew when they differ from applied.
	applied  *config.Settings
	recorded *recording.Settings
	// placement is read with the policy, so that one Step goes by one answer.
	placement placement
	// pods is the store at revision.
	revision    uint64
	pods        []pod.Pod
	outcomes    []eviction.Outcome
	transitions transitions
	// calmSummary is reused by stillCalm, which must not allocate.
	calmSummary stats.Summary
}

// New returns a controller that goes on from the state.
func New(config Config, state eviction.State) *Controller {
	c := &Controller{Config: config, began: stats.Now(), state: state, transitions: newTransitions(config.Log, config.Publish)}
	c.snapshot.Store(&Snapshot{})
	return c
}

// Run makes Steps until the context ends, and calls started after the first.
func (c *Controller) Run(ctx context.Context, started func()) {
	evictor.Prefault()
	c.Monitor.Refresh()
	for timeout := time.After(firstReadingTimeout); timeout != nil && !c.Monitor.Ready(); {
		select {
		case <-c.Wake:
		case <-c.Monitor.Updated:
		case <-c.Monitor.RefreshDue:
			c.Monitor.Refresh()
		case <-timeout:
			timeout = nil
		}
	}
	due := stats.Now().Add(c.step())
	started()
	defer c.Evictor.Checkpoint(&c.state, true, false)

	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		timer.Reset(due.Sub(stats.Now()))
		news := true
		select {
		case <-ctx.Done():
			return
		case outcome := <-c.Reclaimer.Outcomes:
			c.outcomes = append(c.outcomes, outcome)
		case <-c.Monitor.RefreshDue:
			due = 0
		case <-c.Wake:
		case <-c.Monitor.Updated:
			news = false
		case <-timer.C:
			news = false
		}
		// Only time brings new readings, or each statfs would set off the next.
		refresh := stats.Now() >= due
		if refresh {
			c.Monitor.Refresh()
			c.Metrics.Readings.Inc()
		}
		pause, calm := c.stillCalm()
		if news || !calm {
			pause = c.step()
		}
		if next := stats.Now().Add(pause); refresh || next < due {
			due = next
		}
	}
}

// stillCalm looks at the readings without a Step, which is enough while the node is healthy.
func (c *Controller) stillCalm() (pause time.Duration, calm bool) {
	last := c.Snapshot()
	if !last.Decision.Calm || !last.Ready || c.Evictor.ThawPending() || stats.Now().Sub(last.At) >= calmPeriod {
		return 0, false
	}
	c.Monitor.Update(&c.calmSummary)
	c.Reclaimer.Discount(&c.calmSummary)
	return eviction.StillCalm(c.policy(), &c.calmSummary, stats.Now())
}

func (c *Controller) policy() eviction.Policy {
	wasMisplaced := c.placement == misplaced
	c.placement = placementOf(c.Runtimes.Misplaced())
	if settings := c.Settings(); settings != c.applied || wasMisplaced != (c.placement == misplaced) {
		c.applied, c.recorded = settings, &recording.Settings{Policy: settings.Policy, WorkingSet: settings.WorkingSet, CountSwap: settings.CountSwap}
		c.recorded.Policy.DryRun = settings.DryRun
		c.Metrics.Expect(c.recorded.Policy)
		if c.placement == misplaced {
			c.recorded.Policy = withoutDisk(c.recorded.Policy)
		}
	}
	return c.recorded.Policy
}
