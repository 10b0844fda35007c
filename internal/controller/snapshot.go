package controller

import (
	"slices"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/metrics"
	"github.com/evictd/evictd/stats"
)

// stalledAfter is how long the loop may go without a Step. It makes one in three seconds at least.
const stalledAfter = 10 * time.Second

// Snapshot is the result of one Step. Nothing in it ever changes.
type Snapshot struct {
	At       stats.Instant
	Decision eviction.Decision
	State    eviction.State
	// Idle has the tripped thresholds whose last choice was to evict nobody.
	Idle []metrics.Idle
	// Ready means that every source has answered or failed.
	Ready bool
}

// Snapshot returns the latest, which is empty before the first Step.
func (c *Controller) Snapshot() *Snapshot { return c.snapshot.Load() }

// Stalled reports whether the loop has stopped making Steps.
func (s *Snapshot) Stalled() bool { return stats.Now().Sub(s.At) >= stalledAfter }

// Sources returns the health of everything that the agent depends on.
func (c *Controller) Sources() []stats.Source {
	stored := []stats.Source{{Name: "stateDir", Err: c.StateDirErr()}, {Name: "drain", Err: c.Admitter.Cordon.Check()}}
	return slices.Concat(c.Monitor.Sources(), c.Evictor.Sources(), stored, c.Runtimes.Sources())
}

// idleAfter returns the tripped thresholds whose last choice was to evict nobody. That choice stands
// while a decision waits or has no reading, so that a fresh measurement neither repeats the event nor
// interrupts the alert. An eviction ends it.
func idleAfter(before []metrics.Idle, decision eviction.Decision) (idle []metrics.Idle) {
	for _, status := range decision.Thresholds {
		signal, kind, reason := status.Threshold.Signal, status.Threshold.Kind(), status.Reason
		standing := slices.IndexFunc(before, func(i metrics.Idle) bool { return i.Signal == signal && i.Kind == kind })
		switch {
		case !status.Tripped, reason != nil && evicts(reason):
		case reason != nil && reason.Nobody:
			next := metrics.Idle{Signal: signal, Kind: kind, Code: reason.Code}
			if len(reason.Causes) > 0 {
				next.Cause = reason.Causes[0]
			}
			idle = append(idle, next)
		case standing >= 0:
			idle = append(idle, before[standing])
		}
	}
	return idle
}

func evicts(reason *eviction.Reason) bool {
	return reason.Code == eviction.CodeRelief || reason.Code == eviction.CodeRunaway || reason.Code == eviction.CodeProcessKill
}
