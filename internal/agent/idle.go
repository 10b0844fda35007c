package agent

import (
	"slices"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/metrics"
)

// idleAfter returns the tripped thresholds whose last choice was to evict nobody. That choice stands
// while a decision waits or has no reading, so that a fresh measurement neither repeats the event nor
// interrupts the alert. An eviction ends it.
func idleAfter(before []metrics.Idle, decision eviction.Decision) (idle []metrics.Idle) {
	for _, status := range decision.Thresholds {
		signal, kind, reason := status.Threshold.Signal, status.Threshold.Kind(), status.Reason
		standing := slices.IndexFunc(before, func(i metrics.Idle) bool { return i.Signal == signal && i.Kind == kind })
		switch {
		case !status.Tripped, reason != nil && (reason.Code == eviction.CodeRelief || reason.Code == eviction.CodeRunaway):
		case reason != nil && reason.Nobody:
			idle = append(idle, metrics.Idle{Signal: signal, Kind: kind, Code: reason.Code})
		case standing >= 0:
			idle = append(idle, before[standing])
		}
	}
	return idle
}
