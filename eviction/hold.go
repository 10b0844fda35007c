package eviction

import (
	"slices"
	"time"
)

const (
	// longestHold is how long pods stay frozen at most.
	longestHold = 3 * time.Second
	// holdPause is the least time from one hold to the next, unless an eviction
	// came between them.
	holdPause = 15 * time.Second
)

// hold buys time by freezing the candidates that use up the pool, and reports
// whether any is frozen.
func (p *pass) hold(s *shortage) bool {
	if !p.mayHold(s) {
		return false
	}
	// A writer that is slow to measure cannot be told from an idle pod.
	var suspects []*entry
	if s.AskedAt != 0 && !p.within(currentUsage, s.AskedAt) && !p.explained(s) {
		suspects = slices.DeleteFunc(slices.Clone(s.ranking), func(e *entry) bool { return !s.unanswered(e, s.AskedAt) })
	}
	for _, e := range s.ranking {
		if !e.candidate() || p.isFrozen(e.pod.UID) || !s.grows(e) && !slices.Contains(suspects, e) {
			continue
		}
		frozen := frozenPod{Ref: e.pod.Ref, Pool: s.pool, Growth: e.growth}
		if len(suspects) == 1 && suspects[0] == e {
			frozen.Suspected = s.decline - s.growthOf(func(other *entry) bool { return other != e })
		}
		if !p.holds(s.pool) {
			s.episode.HeldSince = p.Now
		}
		p.state.Frozen = append(p.state.Frozen, frozen)
		p.act(Action{Kind: Freeze, Pod: e.pod.Ref, Signal: s.Threshold.Signal, Why: "the resource would run out before a decision"})
	}
	return p.holds(s.pool)
}

func (p *pass) mayHold(s *shortage) bool {
	if p.holds(s.pool) {
		return p.within(longestHold, s.episode.HeldSince)
	}
	return !p.within(holdPause, s.episode.HeldSince) || s.episode.LastEviction > s.episode.HeldSince
}

func (p *pass) holds(of pool) bool {
	return slices.ContainsFunc(p.state.Frozen, func(f frozenPod) bool { return f.Pool == of })
}

func (p *pass) isFrozen(uid string) bool {
	return slices.ContainsFunc(p.state.Frozen, func(f frozenPod) bool { return f.Ref.UID == uid })
}

// growthBeforeFreeze counts a suspicion once the decline has stopped with the pod.
func (p *pass) growthBeforeFreeze(uid string, w *watch) int64 {
	for _, f := range p.state.Frozen {
		switch {
		case f.Ref.UID != uid || f.Pool != w.pool:
		case w.reading.Decline.Known && w.reading.Decline.Recent < f.Suspected/4:
			return max(f.Growth, f.Suspected)
		default:
			return f.Growth
		}
	}
	return 0
}

// abandonHold ends the hold that a pod has escaped, since it buys no time.
func (p *pass) abandonHold(uid string) {
	for _, f := range p.state.Frozen {
		if f.Ref.UID == uid {
			p.episodeOf(f.Pool).HeldSince = p.Now.Add(-longestHold)
		}
	}
}

// releaseHolds thaws the pods that no decision is waiting on any more.
func (p *pass) releaseHolds() {
	p.state.Frozen = slices.DeleteFunc(p.state.Frozen, func(f frozenPod) bool {
		if slices.Contains(p.waiting, f.Pool) && p.within(longestHold, p.episodeOf(f.Pool).HeldSince) {
			return false
		}
		p.act(Action{Kind: Thaw, Pod: f.Ref})
		return true
	})
}
