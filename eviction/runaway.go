package eviction

import "slices"

// findRunaway returns the pod whose own growth is about to exhaust the resource, if there is one.
func (s *shortage) findRunaway() *entry { return s.runawayAmong(s.stoppable) }

func (s *shortage) runawayAmong(stoppable func(*entry) bool) *entry {
	growers := slices.DeleteFunc(slices.Clone(s.ranking), func(e *entry) bool { return !stoppable(e) || s.surge(e) == 0 })
	rate := totalOf(growers, func(e *entry) int64 { return e.rate })
	surge, gain := totalOf(growers, s.surge), totalOf(growers, s.attributedGain)

	// Fast growth is stopped at the last safe moment. Its rate may be that of one short burst, so the pods must
	// also have gained more than is left, and still be growing.
	fast := s.fastest(growers)
	if e := firstOfLargest(fast, s.surge); e != nil && s.stillFalling() {
		room := s.room - when(e.growthStays(), s.swingsBeside(e))
		// The gain of a pod that has paused does not count against those that still grow.
		ownSurge := totalOf(fast, s.surge)
		if usedIn(safetyLead, rate) >= room && ownSurge >= max(room, min(sum(s.unstoppable, surge-ownSurge), s.margin/4)) {
			return e
		}
	}

	// Slow growth must still be going on, though the swings of other pods can hide it for a moment.
	e := firstOfLargest(growers, s.attributedGain)
	if e != nil && e.growth.Gained > e.growth.EarlierPeak && (e.forecast > 0 || rate >= s.decline/minorShare) && s.consumedMargin(e, gain) {
		return e
	}
	return nil
}

// consumedMargin is the test for slow growth: most of the margin has gone, and the pods have taken more
// than is left, and not much less than what cannot be stopped.
func (s *shortage) consumedMargin(e *entry, gain int64) bool {
	unstoppable := s.unstoppable
	// A lasting leak on the host counts only for what it took while this pod grew, and only by half, so that it
	// does not excuse a leaking pod.
	if hostGain := s.account.Unowned.gain(s.Now); s.unownedForecast > 0 {
		unstoppable += min(scale(s.unownedForecast, s.Now.Sub(e.growth.FirstRise), s.horizon()), hostGain)/2 - hostGain
	}
	return gain >= max(s.room, unstoppable) && s.room < s.reservedRoom(e)
}

// attributedGain is the gain that counts against a pod. It leaves out a known swing, unless the pod is growing
// steadily back to a level that no longer fits.
func (s *shortage) attributedGain(e *entry) int64 {
	if e.forecast > 0 && e.growth.swing() >= s.room {
		return s.gain(e)
	}
	return s.newGain(e)
}

// fastest leaves out the pods whose rate is small beside another's.
func (s *shortage) fastest(pods []*entry) []*entry {
	least := s.noise()
	for _, e := range pods {
		least = max(least, e.rate/minorShare)
	}
	return slices.DeleteFunc(slices.Clone(pods), func(e *entry) bool { return e.rate < least })
}

// stillFalling is stricter than falling, whose rate outlasts a burst by a moment.
func (s *shortage) stillFalling() bool {
	return s.falling() && (s.account.Fell || s.freezes(s.pool))
}

// reservedRoom is the room below which a slow grower is evicted. If its eviction frees nothing, that is only what
// the rest of the node may need at any moment, and what the pod's next run would leave.
func (s *shortage) reservedRoom(e *entry) int64 {
	if !e.growthStays() {
		return s.margin / 4
	}
	return s.swingsBeside(e) + s.account.leftByRun(e.growth) + min(s.margin/minorShare, usedIn(freshUsage, s.pool.Resource.traits().fastest))
}

// swingsBeside is what the other pods may well take again, up to half the margin.
func (s *shortage) swingsBeside(e *entry) int64 { return min(s.swings-e.growth.swing(), s.margin/2) }

// stoppable reports whether the pod could be evicted now. Neither an earlier eviction nor a kill that
// it outlived exempts a pod that grows on.
func (s *shortage) stoppable(e *entry) bool {
	return e.passedOver != FateProtected && e.passedOver != FateRefused && !s.dying(e)
}

// dying includes a victim that waits for the hook, whose growth the hook's bounds deal with.
func (s *shortage) dying(e *entry) bool {
	return s.losingProcess(e) || slices.ContainsFunc(s.state.Victims, func(v victim) bool { return v.Pod.UID == e.pod.UID && (!v.inGrace() || v.inHook()) })
}

// surge is the pod's gain of the last seconds. A known swing does not count, as long as the swings of all pods
// fit.
func (s *shortage) surge(e *entry) int64 {
	g := &e.growth
	surge := min(g.surge(), g.Gained-g.Ceiling)
	if s.swings >= sum(s.room, s.unstoppable) {
		surge = max(g.surge(), min(g.Record, usedIn(reactionTime, e.rate)))
	}
	// The node's reading is newer than the pod's.
	if surge > 0 && s.falling() {
		surge = sum(surge, usedIn(min(s.reading.Time.Sub(e.usage.Time), freshUsage), e.rate))
	}
	// A frozen pod that is too slow to measure is judged by its rate before the freeze.
	frozen := s.frozenFor(e.pod.UID, s.pool)
	if frozen.Unmeasured || !s.within(reactionTime, e.usage.Time) {
		rate := max(frozen.Growth, when(frozen.Unmeasured, s.confirmedSuspicion(e.pod.UID, s.observation)))
		surge = max(surge, min(usedIn(reactionTime, rate), e.usage.Amount))
	}
	return max(surge, frozen.Surge)
}

// findLeak returns a pod whose lasting growth would exhaust the resource within the horizon, and whose
// eviction would end the shortage as well. Any other gets until the last moment to stop by itself.
func (s *shortage) findLeak() *entry {
	goes := func(e *entry) bool { return e.candidate() && !e.growthStays() }
	unstoppable := sum(s.unownedForecast, s.total(func(e *entry) int64 { return when(!goes(e), e.forecast) }))
	return firstOfLargest(s.ranking, func(e *entry) int64 {
		noSwing := s.newGain(e) > s.gain(e)/2
		keepsPace := e.growth.surge() >= scale(e.forecast, growthWindow, s.horizon())/2
		return when(goes(e) && noSwing && keepsPace && e.frees() >= s.shortfall && e.forecast >= max(s.room, unstoppable), e.forecast)
	})
}
