package eviction

import (
	"math"
	"slices"
	"time"

	"github.com/evictd/evictd/stats"
)

const (
	// victimPatience is how long a killed pod may give nothing back before the next
	// decision is made without it.
	victimPatience = 5 * time.Second
	// removalPatience takes its place while a runtime has yet to remove the pod's files. On a
	// busy disk containerd puts that off by many seconds.
	removalPatience = 30 * time.Second
)

// begin starts an eviction. Stopping a pod thaws it, so it needs no Thaw.
func (p *pass) begin(v victim, reason *Reason, message string) {
	v.Began, v.Issued = p.Now, true
	if v.Grace == 0 {
		v.Progress = p.Now
	}
	kind := Evict
	if earlier := p.unhurriedVictim(v.Pod.UID); earlier != nil {
		kind, v.Asking = Stop, v.Asking && earlier.Asking
		if !earlier.Asking {
			v.Grace = min(v.Grace, earlier.Grace-p.Now.Sub(earlier.Began))
		}
		*earlier = v
	} else {
		p.state.Victims = append(p.state.Victims, v)
		p.state.Evicted = append(p.state.Evicted, v.Pod.UID)
	}
	p.state.Frozen = slices.DeleteFunc(p.state.Frozen, func(f frozenPod) bool { return f.Ref.UID == v.Pod.UID })
	p.act(Action{Kind: kind, Pod: v.Pod, Signal: reason.Signal, Grace: v.Grace, Ask: v.Asking, Why: message, Reason: reason})
	p.lookAgainIn(waitingPause)
}

// lowestSoFar leaves it to a later reading where there is none yet: counted from zero, all
// that is available would seem to have been freed.
func lowestSoFar(reading stats.Reading) int64 {
	if reading.Time == 0 {
		return math.MaxInt64
	}
	return reading.Available
}

func (v *victim) inGrace() bool { return v.Progress == 0 }

// awaitedVictim returns a victim whose end may change the shortage's reading.
func (p *pass) awaitedVictim(s *shortage) *victim {
	for i := range p.state.Victims {
		switch v := &p.state.Victims[i]; {
		case v.Asking && !v.ByHand && !s.Threshold.hard():
			return v
		// Any user can evict pods of their own, one after another.
		case v.unhurried(), v.ByHand && s.Threshold.hard() && !p.within(victimPatience, s.MetSince):
		case v.Stopped == 0, v.Pool == s.pool:
			return v
		case s.pool.Resource.onDisk() && v.Removed == 0 && (v.Pool.Device == s.pool.Device || p.within(victimPatience, v.Progress)):
			return v
		}
	}
	return nil
}

func (p *pass) noteVictimOutcome(outcome Outcome) {
	for i := range p.state.Victims {
		switch v := &p.state.Victims[i]; {
		case v.Pod.UID != outcome.UID:
		case outcome.Kind == Stopped && v.Stopped == 0:
			v.Stopped, v.Progress = p.Now, p.Now
		case outcome.Kind == Removed && v.Removed == 0:
			v.Removed, v.Progress = p.Now, p.Now
		}
	}
}

func (p *pass) followVictims(watches []*watch) {
	var hard Signal
	if i := slices.IndexFunc(watches, func(w *watch) bool { return w.Tripped && w.Known && w.Threshold.hard() }); i >= 0 {
		hard = watches[i].Threshold.Signal
	}
	pretended := p.state.DryRun
	if p.state.DryRun = p.policy.DryRun; pretended && !p.policy.DryRun {
		p.state.Evicted = nil
	}
	remaining := p.state.Victims[:0]
	for _, v := range p.state.Victims {
		if pretended || p.policy.DryRun {
			p.decision.Finished = append(p.decision.Finished, Finished{Pod: v.Pod})
			continue
		}
		p.press(&v, hard)
		if !p.settle(&v, watches) {
			remaining = append(remaining, v)
		}
	}
	p.state.Victims = remaining
}

// press kills a victim whose grace is over, and takes up again after a restart.
func (p *pass) press(v *victim, hard Signal) {
	stop := Action{Kind: Stop, Pod: v.Pod}
	left := v.Grace - p.Now.Sub(v.Began)
	switch {
	case v.inGrace() && hard != "" && !v.unhurried():
		stop.Signal, stop.Why = hard, "Its grace was cut short by the hard threshold on "+string(hard)+". "
	case v.Asking && !v.Issued:
		stop.Grace, stop.Ask = v.Grace, true
	case v.Asking:
		return
	case v.inGrace() && left <= 0:
		stop.Why = "It was killed when its grace of " + v.Grace.String() + " ran out. "
	case v.Issued:
		return
	case v.inGrace():
		stop.Grace = left
	}
	if stop.Grace == 0 {
		v.Progress, v.Asking = p.Now, false
	}
	v.Issued = true
	p.act(stop)
}

// awaitsRemoval reports whether the victim's files have yet to go, from a disk that can wait.
func (p *pass) awaitsRemoval(v *victim, reading stats.Reading) bool {
	return v.Pool.Resource.onDisk() && v.Removed == 0 && p.within(removalPatience, v.Stopped) &&
		ahead(max(reading.Decline.Recent, reading.Decline.Sustained, 0)) < reading.Available
}

// settle reports whether the eviction is over: the resource is back, or the
// deadline has passed.
func (p *pass) settle(v *victim, watches []*watch) bool {
	reading := v.Watch.Reading(&p.Summary, p.Now)
	if reading.Time != 0 {
		v.Lowest = min(v.Lowest, reading.Available)
		rise := reading.Available - v.Lowest
		if !v.inGrace() && rise-v.Noted > v.Expected/100 && v.Noted < v.Expected {
			v.Progress, v.Noted = p.Now, rise
		}
		v.Freed = max(v.Freed, rise)
	}
	if v.Asking {
		p.lookAgainIn(gracePause)
		return false
	}
	if v.inGrace() {
		p.lookAgainIn(min(v.Grace-p.Now.Sub(v.Began), gracePause))
		return false
	}

	done := v.Stopped
	if v.Pool.Resource.onDisk() {
		done = v.Removed
	}
	hidden := min(v.OthersDecline, 1<<40) * min(p.Now.Sub(v.Began).Milliseconds(), victimPatience.Milliseconds()) / 1000
	stillMet := slices.ContainsFunc(watches, func(w *watch) bool { return w.Met && w.pool == v.Pool })
	risen := sum(v.Freed, hidden) >= v.Expected/2 || v.Expected < v.Pool.Resource.noise()
	back := done != 0 && reading.Time > done && (risen || !stillMet && !p.within(secondLook, done))
	if !back && p.within(victimPatience, v.Progress) || stillMet && p.awaitsRemoval(v, reading) {
		p.lookAgainIn(waitingPause)
		return false
	}

	finished := Finished{Pod: v.Pod, Survived: v.Stopped == 0}
	if reading.Time != 0 {
		finished.Freed = new(v.Freed)
	}
	p.decision.Finished = append(p.decision.Finished, finished)

	if v.ByHand {
		return true
	}
	p.noteOwner(v)
	episode := p.episodeOf(v.Pool)
	episode.LastEviction = p.Now
	if v.Kept > 0 {
		episode.Stranded, episode.Floor = sum(episode.Stranded, v.Kept), v.Lowest/2
	}
	episode.Misses++
	if back {
		episode.Misses = 0
	}
	return true
}
