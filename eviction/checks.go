package eviction

import (
	"cmp"
	"slices"
)

func (s *shortage) runawayOutOfTime() verdict {
	e := s.runaway
	chosenAlready := slices.ContainsFunc(s.decision.Actions, func(a Action) bool { return a.Reason != nil })
	if e == nil || !s.urgent() || s.policy.DryRun || chosenAlready || len(s.toFreeze()) > 0 || s.freezes(s.pool) && s.mayFreeze() ||
		!s.within(reactionTime, e.usage.Time) && !s.isFrozen(e.pod.UID) {
		return verdict{}
	}
	return s.againstRunaway()
}

func (s *shortage) awaitPodList() verdict {
	return waitIf(s.MorePods, CodeAwaitingPods, "waiting for a runtime to list its pods")
}

func (s *shortage) awaitVictim() verdict {
	switch v := s.victimAwaitedBy(s.observation); {
	case v == nil:
		return verdict{}
	case v.inHook():
		return waitIf(true, CodeAwaitingHook, "running the before-eviction hook for "+v.Pod.String())
	default:
		return waitIf(true, CodeAwaitingVictim, "waiting for what "+v.Pod.String()+" gives back")
	}
}

func (s *shortage) awaitReading() verdict {
	last := s.episode.LastEviction
	if s.reading.Time <= last || s.within(secondLook, last) && !s.urgent() {
		return waitIf(true, CodeAwaitingReading, "looking again after an eviction")
	}
	return waitIf(!s.reading.Decline.Known && !s.row.stall, CodeAwaitingReading, "measuring the trend")
}

func (s *shortage) reliefFromGrower() verdict {
	e := s.relief.victim
	// A pod that is being evicted already loses only its grace.
	condemned := e != nil && e.terminating && s.victimInGrace(e.pod.UID) != nil
	if e == nil || !s.reliefLasts() || !condemned && (s.leading || !s.blameFollowsRank() || s.restraint().code != "") {
		return verdict{}
	}
	return s.onceMeasured(s.forRelief())
}

func (s *shortage) imminentRunaway() verdict {
	if s.runaway == nil {
		return verdict{}
	}
	return s.onceMeasured(s.againstRunaway())
}

func (s *shortage) restraint() verdict { return s.firstVerdict(restraints) }

func (s *shortage) watchGrowth() verdict {
	wouldEvict := s.relief.victim != nil && s.reliefLasts() || s.leak != nil
	return waitIf(wouldEvict && s.growthUncertain(), CodeWatching, "watching whether the growth goes on")
}

func (s *shortage) lastingRelief() verdict {
	if !s.reliefLasts() {
		return verdict{}
	}
	return s.onceMeasured(s.forRelief())
}

func (s *shortage) lastingRunaway() verdict {
	if s.leak == nil || s.within(longestWait, s.leak.growth.FirstRise) {
		return verdict{}
	}
	return s.onceMeasured(s.against(s.leak, "it keeps growing, and its own growth would exhaust the resource"))
}

func (s *shortage) reportCause() verdict {
	e := firstOfLargest(s.ranking, func(e *entry) int64 { return when(e.forecast > s.unownedForecast, e.forecast) })
	switch {
	case e != nil && !e.pod.Evictable():
		return nobodyIf(true, CodeProtectedGrowth, e.pod.String()+", which is critical or protected, "+s.describeGain(e.growth))
	case e != nil && e.growthStays():
		return nobodyIf(true, CodeKeptGrowth, e.pod.String()+" "+s.describeGain(e.growth)+
			" that would stay after it, and is stopped only if it goes on until the resource is nearly gone")
	case s.unownedForecast > 0:
		return nobodyIf(true, CodeUnownedGrowth, "what belongs to no pod "+s.describeGain(s.account.Unowned)+", and evictions would only put off the shortage")
	default:
		return nobodyIf(true, CodeTooLittleToFree, "no set of pods frees enough to end the shortage for long")
	}
}

func (s *shortage) forRelief() verdict {
	return evictFor(CodeRelief, s.relief.victim, "it is the first of the pods that are needed to end the shortage")
}

func (s *shortage) againstRunaway() verdict {
	return s.against(s.runaway, "its own growth is about to exhaust the resource")
}

// against evicts a growing pod, unless the ranking can make room for it with another.
func (s *shortage) against(e *entry, why string) verdict {
	r := &s.relief
	canMakeRoom := r.allAboveRequest && r.victim != nil && r.surplus >= s.unownedForecast && s.victimAwaitedBy(s.observation) == nil && s.episode.Misses == 0
	onlySwings := e.growth.Ceiling > 0 && s.newGain(e) < s.room/2 && !s.isFrozen(e.pod.UID)
	switch {
	case canMakeRoom && e.growsByRight() && !e.terminating && !s.othersGrowBeside(e):
		return evictFor(CodeRelief, r.victim, "it is above its request, and "+e.pod.String()+" grows within its own")
	case canMakeRoom && onlySwings, e == r.victim && s.reliefLasts() && !e.growthStays():
		return s.forRelief()
	default:
		return evictFor(CodeRunaway, e, why)
	}
}

func (s *shortage) heldBeyondLimits() verdict {
	beyond := s.total(func(e *entry) int64 {
		limit := e.pod.Limits.EphemeralStorage
		return when(limit > 0 && s.pool.Resource == Storage && !e.pod.Evictable(), max(e.usage.Amount-limit, 0))
	})
	return nobodyIf(beyond >= s.shortfall, CodeProtectedOverLimit, "what is short is held by critical or protected pods, beyond their own limits")
}

func (s *shortage) leftBehind() verdict {
	if s.episode.Stranded < s.shortfall || s.midRelief() {
		return verdict{}
	}
	// A writer that still adds to what was left behind is reported as the cause.
	if cause := s.reportCause(); cause.code == CodeKeptGrowth {
		return cause
	}
	return nobodyIf(true, CodeLeftBehind, "what is short was left behind by evicted pods, in places that are never deleted")
}

func (s *shortage) evictionsDidNotHelp() verdict {
	misses := s.episode.Misses
	return nobodyIf(misses > 1 && s.within(backoff(misses-2), s.episode.LastEviction), CodeBackoff, "backing off, since the last evictions did not help")
}

func (s *shortage) ownerReplaces() verdict {
	e := cmp.Or(s.leak, s.relief.victim)
	// Once half of a hard threshold's margin is gone, saving the node outweighs an eviction loop.
	if e == nil || !s.backsOff(e.pod) || s.Threshold.hard() && s.room < s.margin/2 {
		return verdict{}
	}
	return nobodyIf(true, CodeOwnerBackoff, "backing off, since "+e.pod.Owner+" replaces each pod that is evicted")
}
