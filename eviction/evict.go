package eviction

import (
	"math"
	"slices"
	"time"

	"github.com/evictd/evictd/stats"
)

func (p *pass) evict(s *shortage, chosen verdict) {
	e := chosen.victim
	v := victim{
		Pod: e.pod.Ref, Watch: s.Threshold.Signal, Pool: s.pool, Lowest: s.reading.Available,
		Expected: e.frees(), OthersDecline: max(s.decline-e.rate, 0), Grew: e.growth.gain(p.Now) > 0,
	}
	p.attribute(&v, e.pod)
	if !s.Threshold.hard() {
		v.Grace = p.policy.graceFor(e.pod.GracePeriod)
		v.askBudget(e.pod)
	}
	if e.growthStays() && s.pool.Resource.onDisk() {
		v.Kept = e.usage.Kept - e.usage.Borrowed
	}
	if s.row.stall {
		v.Watch, v.Lowest, v.Expected = MemoryAvailable, p.Summary.Memory.Available, 0
	}
	message := s.message(e)
	if earlier := p.victimInGrace(e.pod.UID); earlier != nil && !earlier.graceUnforced() {
		message = "Its grace was cut short by the hard threshold on " + string(s.Threshold.Signal) + ". "
	}
	p.begin(v, s.Reason, message)
	p.episodeOf(s.pool).Relieving = chosen.code == CodeRelief && len(s.relief.needed) > 1
	// Another grower must not use up what is left while the victim dies.
	if p.waiting = append(p.waiting, s.pool); v.Grace == 0 {
		p.freezeGrowers(s)
	}
}

func (p Policy) graceFor(wanted time.Duration) time.Duration {
	if p.MaxPodGrace >= 0 {
		wanted = min(wanted, p.MaxPodGrace)
	}
	return max(wanted, 0)
}

// begin starts an eviction, or takes over one that is in its grace. Stopping a pod thaws it, so it
// needs no Thaw.
func (p *pass) begin(v victim, reason *Reason, message string) {
	v.Began, v.Issued = p.Now, true
	kind, earlier := Evict, p.victimInGrace(v.Pod.UID)
	hook, ofHook := p.beginHook(&v, earlier, reason.Signal)
	if v.Grace == 0 && hook != HookRunning {
		v.Progress = p.Now
	}
	p.beginRelease(&v)
	if earlier != nil {
		kind, v.Asking = Stop, v.Asking && earlier.Asking
		if !earlier.Asking {
			v.Grace = min(v.Grace, earlier.Grace-p.Now.Sub(earlier.Began))
		}
		*earlier = v
	} else {
		p.state.Victims = append(p.state.Victims, v)
	}
	if !slices.Contains(p.state.Evicted, v.Pod.UID) {
		p.state.Evicted = append(p.state.Evicted, v.Pod.UID)
	}
	p.state.Frozen = slices.DeleteFunc(p.state.Frozen, func(f frozenPod) bool { return f.Ref.UID == v.Pod.UID })
	p.act(Action{Kind: kind, Pod: v.Pod, Signal: reason.Signal, Grace: v.Grace, Ask: v.Asking, Hook: hook, Why: message + ofHook, Reason: reason})
	p.lookAgainIn(shortestPause)
}

// initialLowest leaves Lowest to a later reading if there is none yet. Counted from zero, all that is available
// would seem to have been freed.
func initialLowest(reading stats.Reading) int64 {
	if reading.Time == 0 {
		return math.MaxInt64
	}
	return reading.Available
}
