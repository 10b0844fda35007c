package eviction

import (
	"cmp"
	"slices"
	"time"
)

const (
	// reclaimPatience is how long an eviction waits for garbage collection.
	reclaimPatience = time.Minute
	// reclaimPause keeps garbage that cannot be removed from putting off eviction for ever.
	reclaimPause = 10 * time.Second
	// secondLook is how long rates are measured anew after an eviction.
	secondLook = 250 * time.Millisecond

	firstBackoff   = 10 * time.Second
	longestBackoff = 5 * time.Minute
)

// relieveTripped deals with each tripped threshold, the most pressing first.
func (p *pass) relieveTripped(watches []*watch) {
	var tripped []*watch
	for _, w := range watches {
		if w.Tripped && w.Known {
			tripped = append(tripped, w)
		}
	}
	if !p.Garbage || !slices.ContainsFunc(tripped, func(w *watch) bool { return w.pool.Resource.onDisk() }) {
		p.state.ReclaimFutile = false
	}
	slices.SortStableFunc(tripped, func(a, b *watch) int {
		return cmp.Or(
			trueFirst(a.Threshold.hard(), b.Threshold.hard()),
			trueFirst(a.pool.Resource == Memory, b.pool.Resource == Memory),
			trueFirst(a.pool.Resource == PIDs, b.pool.Resource == PIDs),
		)
	})
	p.startHooks(tripped)
	for _, w := range tripped {
		p.relieve(p.shortageOf(w))
	}
}

func (p *pass) relieve(s *shortage) {
	if e := s.terminatingUser(p.state.Evicted); e != nil && s.Threshold.hard() && p.awaitedVictim(s) == nil {
		p.evict(s, choice{victim: e}, "it was terminating already, and a hard threshold allows no grace")
		return
	}
	if p.stalledByOwnLimits(s) {
		p.evictNobody(s, "the stall is that of pods at their own limits")
		return
	}

	restraint := p.restraint(s)
	chosen := s.choose()
	if restraint != "" {
		chosen = s.chooseExhausting()
	}

	delay := p.delay(s)
	if delay == "" && p.mustMeasure(s, chosen) {
		delay = "measuring the pods"
	}
	if restraint != "" && chosen.victim == nil {
		s.inquiry = inquiry{AskedAt: s.AskedAt}
	} else if delay == "" && p.doubtsDecline(s, chosen) {
		delay = "seeing whether the decline goes on"
	}
	if delay != "" {
		// With no time left and none to be bought, a pod that is about to exhaust
		// the resource is the one thing that is certain.
		outOfTime := s.urgent() && !p.policy.DryRun && !p.hold(s) && !p.acted()
		chosen = s.chooseExhausting()
		if !outOfTime || chosen.victim == nil || !p.within(recentUsage, chosen.victim.usage.Time) && !p.isFrozen(chosen.victim.pod.UID) {
			p.waiting = append(p.waiting, s.pool)
			s.Reason = s.reason(&p.Summary, delay)
			p.lookAgainIn(waitingPause)
			return
		}
	}

	switch {
	case chosen.victim == nil:
		p.evictNobody(s, cmp.Or(restraint, "no set of pods covers the need"))
	case p.backsOff(chosen.victim.pod) && s.canWait():
		p.evictNobody(s, "backing off, since "+chosen.victim.pod.Owner+" replaces each pod that is evicted")
	case len(chosen.needed) == 0:
		p.evict(s, chosen, "its own growth would soon exhaust the resource")
	default:
		p.evict(s, chosen, "it is the first of the pods that are needed")
	}
}

// acted reports whether this pass has chosen a victim already.
func (p *pass) acted() bool {
	return slices.ContainsFunc(p.decision.Actions, func(a Action) bool { return a.Reason != nil })
}

func (s *shortage) terminatingUser(evicted []string) *entry {
	for _, e := range s.ranking {
		if e.pod.Terminating && e.pod.Evictable() && e.known && e.relief() > 0 && !slices.Contains(evicted, e.pod.UID) {
			return e
		}
	}
	return nil
}

func (p *pass) stalledByOwnLimits(s *shortage) bool {
	if !s.stalled() {
		return false
	}
	available := s.reading.Available
	for i := range p.Pods {
		available += p.Summary.Pods[p.Pods[i].UID].OwnLimitStall
	}
	return available >= s.Value
}

// restraint says why, for now, only a pod that is about to exhaust the resource
// may be evicted.
func (p *pass) restraint(s *shortage) string {
	var coming, overLimit int64
	for _, e := range s.ranking {
		if limit := e.pod.Limits.EphemeralStorage; limit > 0 && s.pool.Resource == Storage && !e.pod.Evictable() {
			overLimit = sum(overLimit, max(e.usage.Amount-limit, 0))
		}
		if e.pod.Terminating && !s.Threshold.hard() || e.leaving && p.policy.DryRun {
			coming = sum(coming, e.relief())
		}
	}
	switch {
	case coming >= max(s.shortfall, s.need()/2):
		return "pods that are on their way out cover the need"
	case overLimit > 0 && overLimit >= s.shortfall:
		return "what is short is held by critical or protected pods, beyond their own limits"
	case s.episode.Stranded >= s.shortfall && s.reading.Available >= s.episode.Floor:
		return "what is short was left behind by evicted pods, in directories that are never deleted"
	case s.episode.Misses > 1 && p.within(backoff(s.episode.Misses-2), s.episode.LastEviction):
		return "backing off, since the last evictions did not help"
	default:
		return ""
	}
}

// delay says what has to happen before a victim is chosen, and starts it if need be.
func (p *pass) delay(s *shortage) string {
	if p.MorePods {
		return "waiting for a runtime to list its pods"
	}
	if v := p.awaitedVictim(s); v != nil {
		return "waiting for what " + v.Pod.String() + " gives back"
	}
	if s.pool.Resource.onDisk() && !p.policy.DryRun {
		if p.Garbage && p.state.ReclaimBegan == 0 && (!p.state.ReclaimFutile || !p.within(reclaimPause, p.state.ReclaimEnded)) {
			p.state.ReclaimBegan = p.Now
			p.act(Action{Kind: Reclaim, Signal: s.Threshold.Signal, Target: s.target})
		}
		if p.within(reclaimPatience, p.state.ReclaimBegan) || s.reading.Time <= p.state.ReclaimEnded {
			return "removing garbage first"
		}
	}
	if p.awaitsHook(s) {
		return "running the reclaim hook first"
	}
	if s.reading.Time <= s.episode.LastEviction || p.within(secondLook, s.episode.LastEviction) && !s.urgent() {
		return "looking again after an eviction"
	}
	if !s.reading.Decline.Known && !s.stalled() {
		return "measuring the trend"
	}
	return ""
}

func (p *pass) evictNobody(s *shortage, why string) {
	s.AskedAt = 0
	s.seal(choice{})
	s.Reason = s.reason(&p.Summary, "evicting nobody: "+why)
	s.Reason.Nobody = true
}

func (p *pass) evict(s *shortage, chosen choice, why string) {
	e := chosen.victim
	s.inquiry = inquiry{}
	s.seal(chosen)
	e.fate = FateVictim
	s.Reason = s.reason(&p.Summary, "evicting "+e.pod.String()+": "+why)

	var grace time.Duration
	if !s.Threshold.hard() {
		grace = max(e.pod.GracePeriod, 0)
		if p.policy.MaxPodGrace >= 0 {
			grace = min(grace, p.policy.MaxPodGrace)
		}
	}
	v := victim{
		Pod: e.pod.Ref, Watch: s.Threshold.Signal, Pool: s.pool, Grace: grace, Lowest: s.reading.Available,
		Expected: e.frees(), OthersDecline: max(s.decline-e.growth, 0),
	}
	p.attribute(&v, e.pod)
	if !s.Threshold.hard() {
		v.askFirst(e.pod)
	}
	if s.pool.Resource.onDisk() && e.growth >= s.pool.Resource.noise() {
		v.Kept = e.usage.Kept
	}
	if s.stalled() {
		v.Watch, v.Lowest, v.Expected, v.OthersDecline = MemoryAvailable, p.Summary.Memory.Available, 0, 0
	}
	p.begin(v, s.Reason, s.message(e))
	if p.holds(s.pool) {
		p.waiting = append(p.waiting, s.pool)
	} else {
		s.episode.HeldSince = 0
	}
}
