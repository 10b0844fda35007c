package eviction

import (
	"slices"

	"github.com/evictd/evictd/stats"
)

func (v *victim) inGrace() bool { return v.Progress == 0 }

func (p *pass) victimInGrace(uid string) *victim {
	for i := range p.state.Victims {
		if v := &p.state.Victims[i]; v.Pod.UID == uid && v.inGrace() {
			return v
		}
	}
	return nil
}

// victimAwaitedBy returns a victim whose end may change the threshold's reading.
func (p *pass) victimAwaitedBy(o *observation) *victim {
	hard := o.Threshold.hard()
	for i := range p.state.Victims {
		switch v := &p.state.Victims[i]; {
		case v.inHook() && v.Grace == 0 && v.Pool == o.pool:
			return v
		case v.inGrace() && (hard || v.ByHand):
		// Any user can evict their own pods one after another, which must not hold off a hard threshold.
		case v.ByHand && hard && !p.within(shortTimeout, o.MetSince):
		case v.Stopped == 0, v.Pool == o.pool:
			return v
		case o.pool.Resource.onDisk() && v.Removed == 0 && (v.Pool.Device == o.pool.Device || p.within(shortTimeout, v.Progress)):
			return v
		}
	}
	return nil
}

func (p *pass) noteVictimOutcome(outcome Outcome) {
	p.noteReleaseOutcome(outcome)
	for i := range p.state.Victims {
		switch v := &p.state.Victims[i]; {
		case v.Pod.UID != outcome.UID:
		case outcome.Kind == Stopped && v.Stopped == 0:
			v.Stopped, v.Progress = p.Now, p.Now
		case outcome.Kind == Removed && v.Removed == 0:
			v.Removed, v.Progress = p.Now, p.Now
		case outcome.Kind == StopFailed && v.Stopped == 0:
			// The first retry comes at once, as the pod may be a runaway. The pause then doubles.
			v.Issued, v.RetryAt = false, p.Now.Add(min(p.Now.Sub(v.Began), reactionTime))
		}
	}
}

func (p *pass) followVictims(observations []*observation) {
	pretended := p.state.DryRun
	if p.state.DryRun = p.policy.DryRun; pretended && !p.policy.DryRun {
		p.state.Evicted = nil
	}
	p.followReleases()
	remaining := p.state.Victims[:0]
	for _, v := range p.state.Victims {
		if pretended || p.policy.DryRun {
			p.decision.Finished = append(p.decision.Finished, Finished{Pod: v.Pod})
			continue
		}
		p.escalate(&v)
		if !p.reconcileVictim(&v, observations) {
			remaining = append(remaining, v)
		}
	}
	p.state.Victims = remaining
}

// escalate kills a victim whose grace is over, and repeats a stop that failed or that a restart cut off.
func (p *pass) escalate(v *victim) {
	stop := Action{Kind: Stop, Pod: v.Pod}
	left := v.Grace - p.Now.Sub(v.Began)
	switch {
	case v.inHook():
		p.followHook(v)
		return
	case v.Asking && !v.Issued:
		stop.Grace, stop.Ask = v.Grace, true
	case v.Asking:
		return
	case v.inGrace() && left <= 0:
		stop.Why = "It was killed when its grace of " + v.Grace.String() + " ran out. "
	case v.Issued, p.Now < v.RetryAt:
		return
	case v.inGrace():
		stop.Grace = left
	}
	// A retry does not put off the deadline.
	if stop.Grace == 0 && (v.inGrace() || v.RetryAt == 0) {
		v.Progress = p.Now
	}
	v.Issued = true
	p.act(stop)
}

// awaitsSpace reports whether the victim's space has yet to return, to a disk that can wait. Once the shortage is
// over, only its record waits, and not for long.
func (p *pass) awaitsSpace(v *victim, reading stats.Reading, stillMet bool) bool {
	r := p.releaseOf(v.Pod.UID)
	returning := r != nil && r.Removed != 0 && (stillMet || p.within(reactionTime, r.Removed))
	return v.Pool.Resource.onDisk() && (stillMet && v.Removed == 0 || returning) && p.within(longTimeout, v.Stopped) &&
		usedIn(watchPeriod, max(reading.Decline.Recent, reading.Decline.Sustained)) < reading.Available
}

// reconcileVictim reports whether the eviction is over: the resource is back, or the deadline has passed.
func (p *pass) reconcileVictim(v *victim, observations []*observation) bool {
	reading := v.Watch.Reading(&p.Summary, p.Now)
	noise := v.Pool.Resource.noise()
	if reading.Time != 0 {
		v.Lowest = min(v.Lowest, reading.Available)
		rise := reading.Available - v.Lowest
		if !v.inGrace() && rise-v.Noted >= noise && v.Noted < v.Expected {
			v.Progress, v.Noted = p.Now, rise
		}
		v.Freed = max(v.Freed, rise)
	}
	if v.inGrace() {
		if p.lookAgainIn(freshUsage); !v.Asking && !v.inHook() {
			p.lookAgainIn(v.Grace - p.Now.Sub(v.Began))
		}
		return false
	}

	done := v.Stopped
	if v.Pool.Resource.onDisk() {
		done = v.Removed
	}
	hidden := usedIn(min(p.Now.Sub(v.Began), shortTimeout), v.OthersDecline)
	stillMet := slices.ContainsFunc(observations, func(o *observation) bool { return o.Met && o.pool == v.Pool })
	risen := sum(v.Freed, hidden) >= v.Expected/2 || v.Expected < noise
	back := done != 0 && reading.Time > done && (risen || !stillMet && !p.within(secondLook, done))
	if !back && p.within(shortTimeout, v.Progress) || p.awaitsSpace(v, reading, stillMet) {
		p.lookAgainIn(shortestPause)
		return false
	}

	finished := Finished{Pod: v.Pod, Survived: v.Stopped == 0, Freed: v.Released}
	if reading.Time != 0 && !v.Pool.Resource.onDisk() {
		finished.Freed = new(v.Freed)
	}
	p.decision.Finished = append(p.decision.Finished, finished)
	if finished.Survived {
		p.noteSetback(v.Pod.UID, true)
	}
	if !v.ByHand {
		p.recordResult(v, back, stillMet)
	}
	return true
}

// recordResult notes what a finished eviction means for the next.
func (p *pass) recordResult(v *victim, helped, stillMet bool) {
	p.noteOwner(v)
	episode := p.episodeOf(v.Pool)
	episode.LastEviction, episode.Misses = p.Now, episode.Misses+1
	if helped {
		episode.Misses = 0
	}
	if v.Stopped == 0 {
		return
	}
	episode.Stranded = sum(episode.Stranded, v.Kept)
	if v.Grew && !stillMet {
		p.closeAccounts(v.Pool, v.Pod.UID)
	}
	p.forgetGrowth(v.Pod.UID)
}
