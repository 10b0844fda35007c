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
	if v := s.victimAwaitedBy(s.observation); v != nil {
		return waitIf(true, CodeAwaitingVictim, "waiting for what "+v.Pod.String()+" gives back")
	}
	return verdict{}
}

func (s *shortage) awaitReading() verdict {
	last := s.episode.LastEviction
	if s.reading.Time <= last || s.within(secondLook, last) && !s.urgent() {
		return waitIf(true, CodeAwaitingReading, "looking again after an eviction")
	}
	return waitIf(!s.reading.Decline.Known && !s.row.stall, CodeAwaitingReading, "measuring the trend")
}

func (s *shortage) reliefFromTheGrower() verdict {
	// A pod that a threshold has condemned already loses only its grace.
	condemned := s.relief.victim != nil && s.relief.victim.terminating && s.victimInGrace(s.relief.victim.pod.UID) != nil
	if !s.relief.found() || !condemned && (!s.blameFollowsRank() || s.restraint().code != "") {
		return verdict{}
	}
	return s.onceMeasured(s.forRelief())
}

func (s *shortage) runawayAtTheLastMoment() verdict {
	if s.runaway == nil {
		return verdict{}
	}
	return s.onceMeasured(s.againstRunaway())
}

func (s *shortage) restraint() verdict { return s.firstVerdict(restraints) }

func (s *shortage) watchGrowth() verdict {
	if (s.relief.victim != nil || s.findLeak() != nil) && s.inDoubt() {
		return verdict{kind: watching, code: CodeWatching, sentence: "watching whether the growth goes on"}
	}
	return verdict{}
}

func (s *shortage) lastingRelief() verdict {
	if !s.relief.found() {
		return verdict{}
	}
	return s.onceMeasured(s.forRelief())
}

func (s *shortage) lastingRunaway() verdict {
	if e := s.findLeak(); e != nil {
		return s.onceMeasured(evictFor(CodeRunaway, e, "it keeps growing, and its own growth would exhaust the resource"))
	}
	return verdict{}
}

func (s *shortage) nameTheCause() verdict {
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
	// While it is within its request, those above theirs make room.
	if !s.runaway.above() && !s.runaway.terminating && s.relief.byRight && s.relief.victim != nil && s.mayMakeRoom() {
		return s.forRelief()
	}
	return evictFor(CodeRunaway, s.runaway, "its own growth is about to exhaust the resource")
}

// mayMakeRoom reports whether the time that relief takes can be had.
func (s *shortage) mayMakeRoom() bool {
	return s.victimAwaitedBy(s.observation) == nil && s.episode.Misses == 0
}

func (s *shortage) heldBeyondLimits() verdict {
	beyond := s.total(func(e *entry) int64 {
		limit := e.pod.Limits.EphemeralStorage
		return when(limit > 0 && s.pool.Resource == Storage && !e.pod.Evictable(), max(e.usage.Amount-limit, 0))
	})
	return nobodyIf(beyond >= s.shortfall, CodeProtectedOverLimit, "what is short is held by critical or protected pods, beyond their own limits")
}

func (s *shortage) leftBehind() verdict {
	return nobodyIf(s.episode.Stranded >= s.shortfall, CodeLeftBehind, "what is short was left behind by evicted pods, in places that are never deleted")
}

func (s *shortage) evictionsDidNotHelp() verdict {
	misses := s.episode.Misses
	return nobodyIf(misses > 1 && s.within(backoff(misses-2), s.episode.LastEviction), CodeBackoff, "backing off, since the last evictions did not help")
}

func (s *shortage) ownerReplaces() verdict {
	e := cmp.Or(s.relief.victim, s.findLeak())
	// Deep in a hard threshold's margin, the node comes before the loop.
	if e == nil || !s.backsOff(e.pod) || s.Threshold.hard() && s.room < s.margin/2 {
		return verdict{}
	}
	return nobodyIf(true, CodeOwnerBackoff, "backing off, since "+e.pod.Owner+" replaces each pod that is evicted")
}
