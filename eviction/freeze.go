package eviction

import (
	"slices"
	"time"
)

// freezeGrowers buys time while a decision waits, if the resource would otherwise run out.
func (p *pass) freezeGrowers(s *shortage) {
	p.waiting = append(p.waiting, s.pool)
	suspects := s.suspects()
	for _, e := range s.toFreeze() {
		frozen := frozenPod{Ref: e.pod.Ref, Pool: s.pool, Growth: e.rate, Surge: s.surge(e)}
		if len(suspects) == 1 && suspects[0] == e {
			frozen.Suspected = s.decline - s.total(func(other *entry) int64 { return when(other != e, other.rate) })
		}
		frozen.Unmeasured = !e.known
		if !p.freezes(s.pool) {
			p.episodeOf(s.pool).FrozenSince = p.Now.Add(-s.recentFreezeTime())
		}
		p.state.Frozen = append(p.state.Frozen, frozen)
		p.act(Action{Kind: Freeze, Pod: e.pod.Ref, Signal: s.Threshold.Signal, Why: "the resource would run out before a decision"})
	}
}

// toFreeze returns the pods that use up the resource and are not frozen yet, if time is that short.
func (s *shortage) toFreeze() []*entry {
	if !s.urgent() || !s.mayFreeze() {
		return nil
	}
	stoppable := slices.DeleteFunc(slices.Clone(s.ranking), func(e *entry) bool { return !s.stoppable(e) || e.alreadyLeaving })
	var growers []*entry
	// Freezing pods that are a small part of the decline buys nothing.
	if s.total(func(e *entry) int64 { return when(s.stoppable(e), e.rate) }) >= s.decline/minorShare {
		growers = s.fastest(stoppable)
	}
	suspects := s.suspects()
	return slices.DeleteFunc(stoppable, func(e *entry) bool {
		// A new pod has no rate yet, but all that it holds is a gain.
		rising := !e.usage.Growth.Known && s.surge(e) >= s.room/2
		return !slices.Contains(growers, e) && !slices.Contains(suspects, e) && !rising || s.isFrozen(e.pod.UID)
	})
}

// suspects returns the pods that are slow to measure while the decline is unexplained. Any may be its cause.
func (s *shortage) suspects() []*entry {
	if s.askedAt == 0 || s.within(freshUsage, s.askedAt) || s.explained() {
		return nil
	}
	slow := slices.DeleteFunc(slices.Clone(s.ranking), func(e *entry) bool { return !s.awaitsMeasurement(e, s.askedAt) })
	if len(slow) > maxSuspects {
		return nil
	}
	return slow
}

func (s *shortage) mayFreeze() bool {
	if s.freezes(s.pool) {
		return s.within(longestFreeze, s.episode.FrozenSince)
	}
	return !s.policy.DryRun && s.recentFreezeTime() < longestFreeze
}

// recentFreezeTime adds up the freezes that have followed each other closely, with no eviction between them.
func (s *shortage) recentFreezeTime() time.Duration {
	if e := s.episode; s.within(firstBackoff, e.ThawedAt) && e.LastEviction < e.FrozenSince {
		return e.ThawedAt.Sub(e.FrozenSince)
	}
	return 0
}

func (p *pass) freezes(of pool) bool {
	return slices.ContainsFunc(p.state.Frozen, func(f frozenPod) bool { return f.Pool == of })
}

func (p *pass) isFrozen(uid string) bool {
	return slices.ContainsFunc(p.state.Frozen, func(f frozenPod) bool { return f.Ref.UID == uid })
}

func (p *pass) frozenFor(uid string, of pool) frozenPod {
	if i := slices.IndexFunc(p.state.Frozen, func(f frozenPod) bool { return f.Ref.UID == uid && f.Pool == of }); i >= 0 {
		return p.state.Frozen[i]
	}
	return frozenPod{}
}

// confirmedSuspicion is the decline that stopped when the pod was frozen as the only suspect.
func (p *pass) confirmedSuspicion(uid string, o *observation) int64 {
	suspected := p.frozenFor(uid, o.pool).Suspected
	return when(o.reading.Decline.Known && o.reading.Decline.Recent < suspected/minorShare, suspected)
}

// abandonFreeze ends a pool's freeze when one of its pods could not be frozen, since the decline goes on.
func (p *pass) abandonFreeze(uid string) {
	for _, f := range p.state.Frozen {
		if f.Ref.UID == uid {
			p.episodeOf(f.Pool).FrozenSince = p.Now.Add(-longestFreeze)
		}
	}
}

// thawUnneeded thaws the pods that no decision is waiting on any more.
func (p *pass) thawUnneeded() {
	p.state.Frozen = slices.DeleteFunc(p.state.Frozen, func(f frozenPod) bool {
		if slices.Contains(p.waiting, f.Pool) && p.within(longestFreeze, p.episodeOf(f.Pool).FrozenSince) {
			return false
		}
		p.episodeOf(f.Pool).ThawedAt = p.Now
		p.act(Action{Kind: Thaw, Pod: f.Ref})
		return true
	})
}
