package eviction

import "time"

const (
	shortestPause = 10 * time.Millisecond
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
	resource := w.pool.Resource
	if w.Threshold.Signal == MemoryStall {
		if stall, allowed := w.reading.Capacity-w.reading.Available, w.reading.Capacity-w.Value; stall > allowed/4 {
			p.lookAgainIn(250 * time.Millisecond)
			p.measure(Measurement{Resource: resource, MaxAge: 200 * time.Millisecond})
		}
		return
	}

	// Past the threshold, the next thing that can happen is exhaustion.
	headroom, floor := w.reading.Available-w.Value, shortestPause
	if w.Met {
		headroom, floor = w.reading.Available, 5*shortestPause
	}
	decline := w.rate(w.reading.Decline)
	if decline < resource.noise() {
		decline = 0
	} else {
		floor = shortestPause
	}
	p.lookAgainIn(max(timeToUse(headroom, max(resource.fastest(), sum(decline, decline))), floor))

	switch left := timeToUse(headroom, decline); {
	case decline > 0 && (w.Tripped || w.Threshold.hard() && left < 2*time.Second):
		p.measure(Measurement{Resource: resource, MaxAge: 50 * time.Millisecond})
	case decline > 0 && (w.Met || left < horizon*time.Second):
		p.measure(Measurement{Resource: resource, MaxAge: 500 * time.Millisecond})
	case w.Met:
		p.measure(Measurement{Resource: resource, MaxAge: usageLifetime / 3})
	}
}
