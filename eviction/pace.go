package eviction

import (
	"slices"
	"time"

	"github.com/evictd/evictd/stats"
)

const (
	shortestPause = 10 * time.Millisecond
	// crossingPause is the least pause when the trend says that a crossing is due.
	crossingPause = 500 * time.Microsecond
	longestPause  = time.Second
	// waitingPause is the pause while a decision or a kill is under way.
	waitingPause = 10 * time.Millisecond
	// gracePause is the pause while a victim has its grace.
	gracePause = 100 * time.Millisecond
)

// fastest is the highest rate per second at which a resource is plausibly used.
func (r Resource) fastest() int64 {
	switch r {
	case Memory:
		return 8 << 30
	case Inodes:
		return 200_000
	case PIDs:
		return 20_000
	default:
		return 4 << 30
	}
}

// pace sets when to look at a threshold again, and how closely to follow the pods.
func (p *pass) pace(w *watch) {
	if !w.Known {
		return
	}
	if w.Met && !w.Tripped {
		p.lookAgainIn(w.Threshold.Grace - p.Now.Sub(w.MetSince))
	}
	pause, maxAge := w.pace()
	p.lookAgainIn(pause)
	if maxAge > 0 {
		p.measure(Measurement{Resource: w.pool.Resource, MaxAge: maxAge})
	}
}

// pace returns the pause until the next reading, and the age at which to measure the pods
// again, which is zero if they need no measuring.
func (w *watch) pace() (pause, maxAge time.Duration) {
	if w.Threshold.Signal == MemoryStall {
		if stall, allowed := w.reading.Capacity-w.reading.Available, w.reading.Capacity-w.Value; stall > allowed/4 {
			return 250 * time.Millisecond, 200 * time.Millisecond
		}
		return longestPause, 0
	}

	// Past the threshold, the next thing that can happen is exhaustion.
	resource, headroom, floor := w.pool.Resource, w.reading.Available-w.Value, shortestPause
	if w.Met {
		headroom, floor = w.reading.Available, 5*shortestPause
	}
	decline := w.rate(w.reading.Decline)
	left := timeToUse(headroom, decline)
	switch {
	case decline < resource.noise():
		decline = 0
	case w.Met, resource == Inodes, resource == PIDs:
		floor = shortestPause
	default:
		floor = min(max(left/2, crossingPause), shortestPause)
	}
	pause = max(timeToUse(headroom, max(resource.fastest(), sum(decline, decline))), floor)

	switch {
	case decline > 0 && (w.Tripped || w.Threshold.hard() && left < 2*time.Second):
		maxAge = 50 * time.Millisecond
	case decline > 0 && (w.Met || left < horizon*time.Second):
		maxAge = 500 * time.Millisecond
	case w.Met:
		maxAge = usageLifetime / 3
	}
	return pause, maxAge
}

// calm reports whether nothing is under way that needs Steps to carry on.
func (p *pass) calm() bool {
	return len(p.decision.Actions)+len(p.decision.Measure)+len(p.state.Victims)+len(p.state.Frozen)+len(p.state.Episodes) == 0 &&
		p.state.ReclaimBegan == 0 && !slices.ContainsFunc(p.decision.Conditions, func(c Condition) bool { return c.Status != False })
}

// StillCalm can stand in for the Steps that follow a Calm decision, while there is nothing
// new but the node's readings. If it reports true, a Step would do nothing but ask for the
// pause. It allocates nothing.
func StillCalm(policy Policy, summary *stats.Summary, now stats.Instant) (pause time.Duration, calm bool) {
	pause = longestPause
	for _, threshold := range policy.Thresholds {
		w, applies := newWatch(threshold, summary, now)
		if !applies {
			continue
		}
		if !w.Known {
			return 0, false
		}
		w.compare(now)
		own, maxAge := w.pace()
		if w.Met || maxAge > 0 {
			return 0, false
		}
		pause = min(pause, own)
	}
	return pause, true
}
