package eviction

import (
	"cmp"
	"slices"
)

// checks decide on one tripped threshold. The first that returns a verdict settles it. None changes the state.
var checks = []func(*shortage) verdict{
	(*shortage).declinedProcessKill,

	// A runaway that cannot be frozen is evicted at once.
	(*shortage).runawayOutOfTime,

	// Milder remedies and fresh readings come before any other eviction.
	(*shortage).awaitPodList,
	(*shortage).awaitVictim,
	(*shortage).awaitProcessKill,
	(*shortage).awaitGarbage,
	(*shortage).awaitHook,
	(*shortage).awaitReading,
	(*shortage).stallAtOwnLimits,
	(*shortage).awaitUsage,

	// These evict without watching the growth first.
	(*shortage).reliefFromGrower,
	(*shortage).imminentRunaway,
	(*shortage).protectedRunaway,

	// These apply when there is time to watch.
	(*shortage).restraint,
	(*shortage).watchGrowth,
	(*shortage).lastingRunaway,
	(*shortage).lastingRelief,
	(*shortage).reportCause,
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
		p.applyVerdict(s, s.narrowed(s.firstVerdict(checks)))
	}
}

func (p *pass) applyVerdict(s *shortage, v verdict) {
	s.Reason = s.reason(v)
	waiting := v.undecided() && v.code != CodeWatching
	// An urgent decline that no pod explains has the pods measured, whatever else is awaited.
	if v.code == CodeMeasuring || waiting && s.urgent() && !s.explained() {
		s.askedAt = cmp.Or(s.askedAt, p.Now)
		p.measure(Measurement{Resource: s.pool.Resource})
	} else {
		s.askedAt = 0
	}
	switch {
	case v.code == CodeProcessKill:
		p.killProcess(s, v)
	case v.victim != nil:
		p.evict(s, v)
	case waiting:
		p.freezeGrowers(s)
		p.lookAgainIn(shortestPause)
	case v.code == CodeWatching:
		p.measure(Measurement{Resource: s.pool.Resource, MaxAge: reactionTime / 2})
		p.lookAgainIn(reactionTime / 2)
	}
}
