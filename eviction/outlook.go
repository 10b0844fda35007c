package eviction

import (
	"slices"
	"time"

	"github.com/evictd/evictd/stats"
)

// growthLifetime is the age past which a pod's growth is not worth showing.
const growthLifetime = 3 * time.Second

// Lineup ranks the pods as [Step] would for a hard threshold on the signal, and chooses
// nobody: a candidate's fate is [FateUndecided]. Step may spare the first in line.
func Lineup(signal Signal, state State, input Input) []Rank {
	p := pass{Input: input, state: state.data}
	w, _ := newWatch(Threshold{Signal: signal}, &p.Summary, p.Now)
	// Step would measure again, so an old figure is a better guess than none.
	w.AskedAt = 1
	ranks := make([]Rank, len(p.Pods))
	for i, e := range p.rank(&w) {
		if !p.within(growthLifetime, e.usage.Time) {
			e.growth = 0
		}
		ranks[i] = e.report()
	}
	return ranks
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
	if i := slices.Index([]ConditionType{MemoryPressure, DiskPressure, PIDPressure}, condition); i >= 0 {
		return s.data.Conditions[i].LastMet
	}
	return 0
}
