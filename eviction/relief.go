package eviction

import "slices"

// relief is a set of pods whose eviction ends the shortage, and keeps it ended for the horizon.
type relief struct {
	// needed is in rank order, and empty if there is no such set.
	needed, spared []*entry
	// need is the shortfall plus all lasting growth, and surplus how far the set exceeds it.
	need, surplus int64
	// byRight means that the set is of pods above their requests, which make room for the others
	// as those grow.
	byRight bool
	// victim is the one to go now. It is nil if all are on their way out.
	victim *entry
}

func (r *relief) found() bool { return len(r.needed) > 0 }

// answersFor reports whether the pod's growth is no reason to doubt the relief.
func (r *relief) answersFor(e *entry) bool {
	return r.byRight && !e.above() || slices.Contains(r.needed, e) && !e.growthStays()
}

func (s *shortage) findRelief() relief {
	r := s.cover(true)
	if !r.found() {
		r = s.cover(false)
	}
	// Evictions stop when the shortage does. So a set that has more steady pods than it takes to end
	// it would go one by one as the growth goes on, and each would only put off the next.
	if r.victim != nil && r.victim.forecast == 0 {
		var frees int64
		for _, e := range r.needed[:len(r.needed)-1] {
			frees = sum(frees, e.frees())
		}
		if frees >= s.shortfall && r.need > s.shortfall {
			return relief{need: r.need}
		}
	}
	return r
}

// cover walks the ranking until the need is met, then spares each pod that the rest can do without.
func (s *shortage) cover(byRight bool) relief {
	r := relief{byRight: byRight}
	forecast := func(e *entry) int64 { return when(!byRight || e.above(), e.forecast) }
	// Growth that would stay is stopped only at the last safe moment, so it earns no credit here.
	gives := func(e *entry) int64 { return sum(e.frees(), when(!e.growthStays(), forecast(e))) }
	r.need = sum(sum(s.shortfall, s.unownedForecast), s.total(forecast))

	var total int64
	for _, e := range s.ranking {
		if total < r.need && e.candidate() && gives(e) > 0 && (!byRight || e.above() || e.terminating) {
			r.needed, total = append(r.needed, e), sum(total, gives(e))
		}
	}
	if total < r.need {
		return relief{need: r.need}
	}

	// The last pod is the one that met the need. Going back from it spares the most deserving first.
	last := r.needed[len(r.needed)-1]
	takesOneWithin := !last.above() && !last.terminating
	for i := len(r.needed) - 2; i >= 0; i-- {
		if e := r.needed[i]; total-gives(e) >= r.need && (!e.above() || !takesOneWithin) {
			total -= gives(e)
			r.spared, r.needed = append(r.spared, e), slices.Delete(r.needed, i, i+1)
		}
	}
	r.surplus = total - r.need

	// The one that grows goes first, since the next look may then spare the rest.
	left := slices.DeleteFunc(slices.Clone(r.needed), func(e *entry) bool { return e.goesAnyway })
	r.victim = firstOfLargest(left, func(e *entry) int64 { return when(e.above() == left[0].above(), gives(e)-e.frees()) })
	if r.victim == nil && len(left) > 0 {
		r.victim = left[0]
	}
	return r
}

// blameFollowsRank reports whether the growth behind the shortage is that of the pods that are to
// go, or growth by right. Then there is nothing to find out.
func (s *shortage) blameFollowsRank() bool {
	theirs := func(amount func(*entry) int64) int64 {
		return s.total(func(e *entry) int64 { return when(s.relief.answersFor(e), amount(e)) })
	}
	// Another's gain counts once it is more than one burst.
	repeated := func(g growth) int64 { return when(g.Windows > 1, g.gain(s.Now)) }
	others := sum(repeated(s.account.Unowned), s.total(func(e *entry) int64 { return when(!s.relief.answersFor(e), repeated(e.growth)) }))
	gained := theirs(func(e *entry) int64 { return e.growth.gain(s.Now) })
	switch {
	case gained <= others:
		return false
	case s.decline > 0:
		return theirs(func(e *entry) int64 { return e.rate }) >= s.decline/2
	default:
		return gained >= s.shortfall/2
	}
}

// inDoubt reports whether there is growth that would undo the relief if it went on, and that has yet
// to show whether it will.
func (s *shortage) inDoubt() bool {
	switch {
	case s.row.stall:
		return false
	case s.within(watchPeriod, s.account.CrossedAt), s.within(reactionTime, s.account.Opened):
		return true
	}
	unproven := func(g growth) int64 { return when(!g.lasting(s.Now), g.over(s.horizon(), s.Now)) }
	possible := sum(unproven(s.account.Unowned), s.total(func(e *entry) int64 { return when(!s.relief.answersFor(e), unproven(e.growth)) }))
	return possible > s.relief.surplus && s.within(longestWait, s.MetSince)
}
