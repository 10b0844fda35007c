package stats

import (
	"time"

	"github.com/evictd/evictd/internal/sys/trend"
)

// recordReading adds what is available to the gauge, and returns it with its decline.
func recordReading(gauge *trend.Gauge, at Instant, available, capacity int64) Reading {
	available = min(max(available, 0), capacity)
	decline, drift := gauge.Record(at.Sub(0), available)
	return Reading{Time: at, Available: available, Capacity: capacity, Decline: Trend(decline), Drift: drift}
}

// recordUsage adds what a pod holds to the series, and returns it with its growth.
func recordUsage(series *trend.Series, at Instant, amount, kept int64) Usage {
	return Usage{Time: at, Amount: amount, Kept: min(kept, amount), Growth: Trend(series.Record(at.Sub(0), amount))}
}

// recordStall adds a total of stalled time to the series, and returns its share of the window.
func recordStall(series *trend.Series, at Instant, total time.Duration) (share int64, known bool) {
	series.Add(at.Sub(0), int64(total), stallWindow)
	perSecond, span := series.Rate(stallWindow)
	return min(perSecond/(int64(time.Second)/StallScale), StallScale), span >= stallWindow/2
}
