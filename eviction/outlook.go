package eviction

import (
	"slices"
	"time"

	"github.com/evictd/evictd/stats"
)

// Lineup ranks the pods as [Step] would for a hard threshold on the signal, and chooses
// nobody: a candidate's fate is [FateUndecided]. Step may spare the first in line.
// Growth is here the rate of the moment, as there may be no longer record.
func Lineup(signal Signal, state State, input Input) []Rank {
	p := pass{Input: input, state: state.data.clone()}
	o, _ := observe(Threshold{Signal: signal}, &p.Summary, p.Now)
	// Step would measure again, so an old figure is a better guess than none.
	o.askedAt = 1
	ranks := make([]Rank, len(p.Pods))
	for i, e := range p.rank(&o, p.accountOf(signal)) {
		ranks[i] = e.report(p.Now)
		ranks[i].Growth = when(p.within(shortTimeout, e.usage.Time), e.rate)
	}
	return ranks
}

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

// Decline returns how fast a reading of the signal falls per second, over the window that
// a forecast goes by. It is negative for one that rises.
func (s Signal) Decline(reading stats.Reading) int64 {
	if rate := reading.Decline.Sustained; max(rate, -rate) >= s.Resource().noise() {
		return rate
	}
	return reading.Drift
}

// LastMet returns the start of a condition's transition period, or zero.
func (s State) LastMet(condition ConditionType) stats.Instant {
	if i := slices.Index(conditionTypes[:], condition); i >= 0 {
		return s.data.Conditions[i].LastMet
	}
	return 0
}
