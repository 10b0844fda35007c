package eviction

import (
	"slices"
	"time"
)

func (s *shortage) reason(v verdict) *Reason {
	filesystem, _ := s.Summary.Filesystem(s.Threshold.Signal.Filesystem())
	reason := &Reason{
		Signal: s.Threshold.Signal, Soft: !s.Threshold.hard(), Mount: filesystem.Mount,
		Threshold: s.Value, Available: s.reading.Available, Shortfall: s.shortfall, Need: sum(s.shortfall, when(!s.row.stall, s.growthToOutlast())),
		Decline: s.perSecond(sum(s.unownedForecast, s.total(func(e *entry) int64 { return e.forecast }))),
		Unowned: s.unowned(), UnownedGained: s.account.Unowned.gain(s.Now),
		Nobody: v.nobody, Code: v.code, Verdict: v.sentence, Ranking: make([]Rank, len(s.ranking)),
	}
	if reason.UnownedGained > 0 {
		reason.UnownedGainedOver = s.Now.Sub(s.account.Unowned.FirstRise)
	}
	for i, e := range s.ranking {
		rank := e.report(s.Now)
		rank.Growth = s.perSecond(e.forecast)
		if e == v.victim || rank.Fate == FateUndecided {
			rank.Fate = s.fate(e, v)
		}
		reason.Ranking[i] = rank
	}
	return reason
}

// perSecond turns a forecast back into the long-run rate behind it.
func (s *shortage) perSecond(forecast int64) int64 {
	if s.row.stall {
		return scale(forecast, time.Second, watchPeriod)
	}
	return scale(forecast, time.Second, s.horizon())
}

func (s *shortage) fate(e *entry, v verdict) Fate {
	switch {
	case v.undecided():
		return FateUndecided
	case e == v.victim:
		return FateVictim
	case v.code == CodeRunaway, v.code == CodeProcessKill:
		return FateNotTheCause
	case v.code != CodeRelief || e.frees() == 0:
		return FateNoHelp
	case e.needed:
		return FateNext
	case slices.Contains(s.relief.spared, e):
		return FateSpared
	default:
		return FateNotReached
	}
}

// unowned returns what is in use by no pod, if that is known.
func (s *shortage) unowned() *int64 {
	if s.row.stall || slices.ContainsFunc(s.ranking, func(e *entry) bool { return !e.known || e.partial }) {
		return nil
	}
	return new(max(s.reading.Capacity-s.reading.Available-s.perCPUFree(s.observation)-s.total(func(e *entry) int64 { return e.usage.Amount }), 0))
}
