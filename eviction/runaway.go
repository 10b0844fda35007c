package eviction

import "slices"

// findRunaway returns the pod whose own growth is about to exhaust the resource, if there is one.
func (s *shortage) findRunaway() *entry {
	// Neither an earlier eviction nor a stop that failed exempts a pod that grows on.
	growers := slices.DeleteFunc(slices.Clone(s.ranking), func(e *entry) bool { return !s.stoppable(e) || s.surge(e) == 0 })
	var rate, surge, gain int64
	for _, e := range growers {
		rate, surge, gain = sum(rate, e.rate), sum(surge, s.surge(e)), sum(gain, s.gain(e))
	}

	unstoppable := sum(s.account.Unowned.gain(s.Now), s.total(func(e *entry) int64 { return when(!s.stoppable(e), s.gain(e)) }))

	// Fast growth is stopped at the last safe moment. The rate alone may be that of one short burst, so
	// a real part must have been taken too, of the room that there would be without the unstoppable.
	if s.falling() && usedIn(reactionTime, rate) >= s.room && surge >= min(sum(s.room, unstoppable), s.margin)/4 {
		return firstOfLargest(growers, s.surge)
	}

	// Slow growth is stopped when it has taken more than it has left, and most of the margin has gone.
	if e := firstOfLargest(growers, s.gain); e != nil && gain >= max(s.room, unstoppable) && s.room < s.lastRoom(e) {
		return e
	}
	return nil
}

// lastRoom is the room that is kept from a pod that grows slowly. A leak gets half the margin, as its
// eviction is relief too. Any other pod gets all but what the rest of the node may need at any moment.
func (s *shortage) lastRoom(e *entry) int64 {
	if e.forecast > 0 && !e.growthStays() {
		return s.margin / 2
	}
	swings := s.total(func(other *entry) int64 { return when(other != e, other.growth.swing()) })
	return min(sum(swings, min(s.margin/minorShare, usedIn(freshUsage, s.pool.Resource.traits().fastest))), s.margin/2)
}

// stoppable reports whether an eviction could be made of the pod, and would end its growth.
func (s *shortage) stoppable(e *entry) bool {
	dying := slices.ContainsFunc(s.state.Victims, func(v victim) bool { return v.Pod.UID == e.pod.UID && !v.inGrace() })
	return e.passedOver != FateProtected && e.passedOver != FateRefused && !dying
}

// surge is the pod's gain of the last seconds. One that was frozen before it could be measured is
// taken at the decline that stopped with it.
func (s *shortage) surge(e *entry) int64 {
	return max(e.growth.surge(), usedIn(reactionTime, s.confirmedSuspicion(e.pod.UID, s.observation)))
}

// findLeak returns a pod whose lasting growth would exhaust the resource within the horizon, and goes
// with it.
func (s *shortage) findLeak() *entry {
	goes := func(e *entry) bool { return e.candidate() && !e.growthStays() }
	unstoppable := sum(s.unownedForecast, s.total(func(e *entry) int64 { return when(!goes(e), e.forecast) }))
	return firstOfLargest(s.ranking, func(e *entry) int64 {
		return when(goes(e) && e.forecast >= max(s.room, unstoppable), e.forecast)
	})
}
