package eviction

import (
	"slices"
	"time"

	"github.com/evictd/evictd/stats"
)

// pace sets when to look at a threshold again, and how closely to follow the pods.
func (p *pass) pace(o *observation) {
	if !o.Known {
		// One failed reading must not hide a fast pod for a whole pause.
		if p.within(shortTimeout, p.accountOf(o.Threshold.Signal).ReadAt) {
			p.lookAgainIn(shortestPause)
		}
		return
	}
	if o.Met && !o.Tripped {
		p.lookAgainIn(o.Threshold.Grace - p.Now.Sub(o.MetSince))
	}
	pause, maxAge := o.pace()
	p.lookAgainIn(pause)
	if maxAge > 0 {
		p.measure(Measurement{Resource: o.pool.Resource, MaxAge: maxAge})
		if o.pool.Resource.onDisk() && !slices.Contains(p.decision.Filling, o.pool.Device) {
			p.decision.Filling = append(p.decision.Filling, o.pool.Device)
		}
	}
}

// pace returns the pause until the next reading, and the age at which to measure the pods
// again, which is zero if they need no measuring.
func (o *observation) pace() (pause, maxAge time.Duration) {
	if o.row.stall {
		if stall, allowed := o.reading.Capacity-o.reading.Available, o.reading.Capacity-o.Value; stall > allowed/4 {
			return secondLook, 2 * freshUsage
		}
		return longestPause, 0
	}

	// Past the threshold, the next thing that can happen is exhaustion, which must be seen coming.
	traits, headroom, floor := o.pool.Resource.traits(), o.reading.Available-o.Value, shortestPause
	if o.Met {
		headroom, floor = o.reading.Available/2, freshUsage/2
	}
	decline := o.rate(o.reading.Decline)
	left := timeToUse(headroom, decline)
	switch {
	case decline < traits.noise:
		decline = 0
	case o.Met, traits.unit == Count:
		floor = shortestPause
	default:
		floor = min(max(left/2, crossingPause), shortestPause)
	}
	pause = max(timeToUse(headroom, max(traits.fastest, sum(decline, decline))), floor)

	switch {
	case decline > 0 && (o.Tripped || o.Threshold.hard()) && left < 2*reactionTime:
		maxAge = freshUsage / 2
	case decline > 0 && (o.Met || left < watchPeriod):
		maxAge = reactionTime / 2
	case o.Met, timeToUse(headroom, o.reading.Drift) < longestWait:
		maxAge = growthWindow
	}
	return pause, maxAge
}

// calm reports whether nothing is under way that needs Steps to carry on.
func (p *pass) calm() bool {
	return len(p.decision.Actions)+len(p.decision.Measure)+len(p.state.Victims)+len(p.state.Releases)+len(p.state.Frozen)+len(p.state.ProcessKills)+len(p.state.Episodes) == 0 &&
		p.state.ReclaimBegan == 0 && !slices.ContainsFunc(p.decision.Conditions, func(c Condition) bool { return c.Status != False })
}

// StillCalm can stand in for the Steps that follow a Calm decision, while there is nothing
// new but the node's readings. If it reports true, a Step would do nothing but ask for the
// pause. It allocates nothing.
func StillCalm(policy Policy, summary *stats.Summary, now stats.Instant) (pause time.Duration, calm bool) {
	pause = longestPause
	for _, threshold := range policy.Thresholds {
		o, applies := observe(threshold, summary, now)
		if !applies {
			continue
		}
		o.compare(now)
		own, maxAge := o.pace()
		if !o.Known || o.Met || maxAge > 0 {
			return 0, false
		}
		pause = min(pause, own)
	}
	return pause, true
}
