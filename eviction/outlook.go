package eviction

import (
	"slices"

	"github.com/evictd/evictd/stats"
)

// Lineup ranks the pods as [Step] would for a hard threshold on the signal, and chooses
// nobody: a candidate's fate is [FateUndecided]. Step may spare the first in line.
// Growth is here the rate of the moment, as there may be no longer record.
func Lineup(signal Signal, state State, input Input) []Rank {
	p := pass{Input: input, state: state.data}
	o, _ := observe(Threshold{Signal: signal}, &p.Summary, p.Now)
	// Step would measure again, so an old figure is a better guess than none.
	o.askedAt = 1
	var followed account
	if i := slices.IndexFunc(p.state.Accounts, func(a account) bool { return a.Signal == signal }); i >= 0 {
		followed = p.state.Accounts[i]
	}
	ranks := make([]Rank, len(p.Pods))
	for i, e := range p.rank(&o, &followed) {
		ranks[i] = e.report(p.Now)
		ranks[i].Growth = when(p.within(shortTimeout, e.usage.Time), e.rate)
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
