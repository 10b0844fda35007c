package eviction

import (
	"time"

	"github.com/evictd/evictd/stats"
)

// farthestForecast is how far ahead a trend is worth showing. No decision depends on it.
const farthestForecast = 30 * 24 * time.Hour

// Forecast returns the time until the threshold is met at the reading's present trend.
// There is none if it is met already, or is not coming nearer.
func (t ThresholdStatus) Forecast(reading stats.Reading) (left time.Duration, ok bool) {
	decline := reading.Decline.Sustained
	if decline < t.Threshold.Signal.Resource().noise() {
		decline = reading.Drift
	}
	if !t.Known || reading.Time == 0 || reading.Available < t.Value || decline <= 0 {
		return 0, false
	}
	seconds := float64(reading.Available-t.Value) / float64(decline)
	if seconds > farthestForecast.Seconds() {
		return 0, false
	}
	return time.Duration(seconds * float64(time.Second)), true
}
