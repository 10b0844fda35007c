package eviction

import (
	"cmp"
	"slices"
)

// checks is the decision on one tripped threshold. The first check that has a verdict settles it,
// and none changes anything.
var checks = []func(*shortage) verdict{
	// A runaway that cannot be frozen waits for nothing.
	(*shortage).runawayOutOfTime,

	// Milder remedies come first, and so do the facts.
	(*shortage).awaitPodList,
	(*shortage).awaitVictim,
	(*shortage).awaitGarbage,
	(*shortage).awaitHook,
	(*shortage).awaitReading,
	(*shortage).stallAtOwnLimits,
	(*shortage).awaitUsage,

	// These need no watching.
	(*shortage).reliefFromTheGrower,
	(*shortage).runawayAtTheLastMoment,

	// The rest has time.
	(*shortage).restraint,
	(*shortage).watchGrowth,
	(*shortage).lastingRunaway,
	(*shortage).lastingRelief,
	(*shortage).nameTheCause,
}

// restraints are the reasons to evict none but a runaway at the last moment.
var restraints = []func(*shortage) verdict{
	(*shortage).heldBeyondLimits,
	(*shortage).leftBehind,
	(*shortage).evictionsDidNotHelp,
	(*shortage).ownerReplaces,
}

func (s *shortage) firstVerdict(of []func(*shortage) verdict) verdict {
	for _, check := range of {
		if v := check(s); v.code != "" {
			return v
		}
	}
	return verdict{}
}

// decideTripped deals with each tripped threshold, the most pressing first.
func (p *pass) decideTripped(observations []*observation) {
	tripped := slices.DeleteFunc(slices.Clone(observations), func(o *observation) bool { return !o.Tripped || !o.Known })
	slices.SortStableFunc(tripped, func(a, b *observation) int {
		return cmp.Or(
			trueFirst(a.Threshold.hard(), b.Threshold.hard()),
			trueFirst(a.pool.Resource == Memory, b.pool.Resource == Memory),
			trueFirst(a.pool.Resource == PIDs, b.pool.Resource == PIDs),
		)
	})
	for _, o := range observations {
		if o.Tripped && !o.Known {
			p.waiting = append(p.waiting, o.pool)
		}
	}
	p.startHooks(tripped)
	p.startReclaim(tripped)
	for _, o := range tripped {
		s := p.shortageOf(o)
		p.carryOut(s, s.firstVerdict(checks))
	}
}

// carryOut turns a verdict into actions and state.
func (p *pass) carryOut(s *shortage, v verdict) {
	s.Reason = s.reason(v)
	// Whatever else is awaited, a decline that nobody explains must be traced in time.
	if v.code == CodeMeasuring || v.kind == waiting && s.urgent() && !s.explained() {
		s.askedAt = cmp.Or(s.askedAt, p.Now)
		p.measure(Measurement{Resource: s.pool.Resource})
	} else {
		s.askedAt = 0
	}
	switch v.kind {
	case evicting:
		p.evict(s, v)
	case waiting:
		p.freezeGrowers(s)
		p.lookAgainIn(shortestPause)
	case watching:
		p.measure(Measurement{Resource: s.pool.Resource, MaxAge: reactionTime / 2})
		p.lookAgainIn(reactionTime / 2)
	case sparingAll:
	}
}
