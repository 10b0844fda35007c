package eviction

import (
	"slices"

	"github.com/evictd/evictd/stats"
)

// The values of [Policy.SingleProcessKill]. Any other turns it off.
const (
	// OfEvictablePods spares the rest of a pod that would be evicted for its own growth in memory, or for writing
	// data that would outlast it.
	OfEvictablePods = "evictable"
	// OfAllPods also reaches into a pod that a user has protected, just before the kernel's OOM killer would.
	OfAllPods = "all"
)

// processKill is a KillProcess action that is under way, or that was declined a moment ago.
type processKill struct {
	UID      string        `json:"uid"`
	Lineage  string        `json:"lineage"`
	Began    stats.Instant `json:"began"`
	Ended    stats.Instant `json:"ended,omitempty"`
	Declined stats.Instant `json:"declinedAt,omitempty"`
	// Frozen means that the pod was frozen when the kill began, and has had no Thaw for it.
	Frozen bool `json:"frozen,omitempty"`
	// Ground and Verdict are those of the eviction that the kill stands in for, if any, and Signal is what was short.
	Signal  Signal `json:"signal,omitempty"`
	Ground  Code   `json:"ground,omitempty"`
	Verdict string `json:"verdict,omitempty"`
}

func (k processKill) pending() bool { return k.Ended == 0 && k.Declined == 0 }

func (k processKill) resource() Resource { return k.Signal.Resource() }

// mayKillProcessOf leaves out a pod whose last such kill was declined or has not ended. That one is evicted whole.
func (s *shortage) mayKillProcessOf(e *entry) bool {
	scope := s.policy.SingleProcessKill
	if e.pod.Evictable() {
		// A hook is owed a victim that is still whole.
		if scope != OfEvictablePods && scope != OfAllPods || e.terminating || s.policy.BeforeEvictionTimeout > 0 ||
			slices.Contains(s.state.Evicted, e.pod.UID) || s.keepsLosingProcesses(e.pod.UID) {
			return false
		}
	} else if scope != OfAllPods {
		return false
	}
	return e.pod.Divisible() && (s.pool.Resource == Memory && !s.row.stall || s.mayStopWriterOf(e)) && s.Threshold.hard() && !s.policy.DryRun &&
		!slices.ContainsFunc(s.state.ProcessKills, func(k processKill) bool { return k.UID == e.pod.UID && k.Ended == 0 })
}

// mayStopWriterOf holds where an eviction would free nothing, while a worker that is asked to end may clear up after
// itself, as a database does with a query's temporary files. A pod gets one try, if the disk has time for it.
func (s *shortage) mayStopWriterOf(e *entry) bool {
	return s.pool.Resource == Storage && e.pod.Evictable() && e.growthStays() && usedIn(2*secondLook, e.rate) < s.reading.Available &&
		!slices.ContainsFunc(s.state.ProcessLosses, func(l processLosses) bool { return l.Lineage == s.lineageOf(e.pod.UID) })
}

// narrowed turns the eviction of a pod for its own growth into the kill of one of its processes.
func (s *shortage) narrowed(v verdict) verdict {
	if e := v.victim; e == nil || v.code == CodeProcessKill || !s.mayKillProcessOf(e) || v.code != CodeRunaway && s.newGain(e) < s.shortfall/2 {
		return v
	}
	kill := killProcessOf(v.victim)
	kill.insteadOf = &v
	return kill
}

// owesEviction holds in the Step that hears that a kill was declined, if it stood in for an eviction.
func (p *pass) owesEviction(k processKill) bool {
	return k.Declined == p.Now && k.Ground != "" && !slices.Contains(p.state.Evicted, k.UID)
}

// declinedProcessKill goes back to the eviction that was decided, as there may be no time to decide it again.
func (s *shortage) declinedProcessKill() verdict {
	for _, k := range s.state.ProcessKills {
		if !s.owesEviction(k) || k.Signal != s.Threshold.Signal || !s.Threshold.hard() || s.policy.DryRun {
			continue
		}
		if i := slices.IndexFunc(s.ranking, func(e *entry) bool { return e.pod.UID == k.UID && e.candidate() }); i >= 0 {
			return verdict{code: k.Ground, sentence: k.Verdict, victim: s.ranking[i]}
		}
	}
	return verdict{}
}

func killProcessOf(e *entry) verdict {
	return verdict{code: CodeProcessKill, victim: e, sentence: "killing one process of " + e.pod.String() + ": its own growth causes the shortage"}
}

// protectedRunaway applies to a protected runaway that is larger than every evictable pod, and has gained more than
// the host. The kernel's choice would then fall on a protected pod too, and perhaps on an innocent one. It waits
// longer than for any other pod, as growth that stops in time would have cost nothing without the agent.
func (s *shortage) protectedRunaway() verdict {
	if s.policy.SingleProcessKill != OfAllPods || s.row.stall {
		return verdict{}
	}
	e := firstOfLargest(s.ranking, func(e *entry) int64 { return when(!e.pod.Evictable(), s.surge(e)) })
	if e == nil || !s.mayKillProcessOf(e) || !s.within(reactionTime, e.usage.Time) ||
		slices.ContainsFunc(s.ranking, func(other *entry) bool { return other.pod.Evictable() && other.usage.Amount > e.usage.Amount }) {
		return verdict{}
	}
	unprotected := *s
	unprotected.unstoppable -= s.gain(e)
	lastMoment := s.room < max(usedIn(2*secondLook, e.rate), s.margin/minorShare)
	if !lastMoment || s.gain(e) <= unprotected.unstoppable || unprotected.runawayAmong(func(other *entry) bool { return other == e }) == nil {
		return verdict{}
	}
	// Protection does not take away the right to grow within a request.
	if v := s.against(e, ""); e.growsByRight() && v.victim != nil && v.victim != e {
		return s.onceMeasured(v)
	}
	return killProcessOf(e)
}

func (s *shortage) awaitProcessKill() verdict {
	return waitIf(slices.ContainsFunc(s.state.ProcessKills, func(k processKill) bool {
		return k.resource() == s.pool.Resource && (k.pending() && s.within(shortTimeout, k.Began) || s.owesEviction(k))
	}), CodeAwaitingVictim, "waiting for what a killed process gives back")
}

// losingProcess holds only for a moment, as the pod's other processes may grow on.
func (s *shortage) losingProcess(e *entry) bool {
	return slices.ContainsFunc(s.state.ProcessKills, func(k processKill) bool {
		return k.UID == e.pod.UID && k.pending() && s.within(reactionTime, k.Began)
	})
}

// killProcess has the pod frozen meanwhile if time is short, since the kill may be declined.
func (p *pass) killProcess(s *shortage, v verdict) {
	p.freezeGrowers(s)
	e := v.victim
	k := processKill{UID: e.pod.UID, Lineage: p.lineageOf(e.pod.UID), Began: p.Now, Frozen: p.isFrozen(e.pod.UID), Signal: s.Threshold.Signal}
	if v.insteadOf != nil {
		k.Ground, k.Verdict = v.insteadOf.code, v.insteadOf.sentence
	}
	p.state.ProcessKills = append(p.state.ProcessKills, k)
	// A small process is not the cause, and would buy no time. Only for relief must it end the shortage as well.
	least := max(s.margin/4, when(k.Ground == CodeRelief && e != s.runaway, s.shortfall))
	action := Action{Kind: KillProcess, Pod: e.pod.Ref, Signal: s.Threshold.Signal, Target: least, Why: s.message(e), Reason: s.Reason}
	if !e.pod.Evictable() || s.pool.Resource == Storage {
		action.Grace = secondLook
	}
	p.act(action)
	p.lookAgainIn(shortestPause)
}

func (p *pass) noteProcessOutcome(outcome Outcome) {
	for i := range p.state.ProcessKills {
		switch k := &p.state.ProcessKills[i]; {
		case k.UID != outcome.UID || !k.pending():
		case outcome.Kind == ProcessKilled:
			k.Ended, p.episodeOf(k.Signal.pool(&p.Summary)).LastEviction = p.Now, p.Now
			p.noteProcessLoss(k.Lineage)
		default:
			k.Declined = p.Now
		}
	}
}

// thawAfterProcessKills catches up with whoever sends the signal, who thaws the pod. If the process is slow to die,
// the pod must not pass for frozen meanwhile.
func (p *pass) thawAfterProcessKills() {
	for i := range p.state.ProcessKills {
		k := &p.state.ProcessKills[i]
		if !k.Frozen || k.Declined != 0 || k.Ended == 0 && p.within(reactionTime, k.Began) {
			continue
		}
		k.Frozen = false
		if j := slices.IndexFunc(p.state.Frozen, func(f frozenPod) bool { return f.Ref.UID == k.UID }); j >= 0 {
			p.act(Action{Kind: Thaw, Pod: p.state.Frozen[j].Ref})
			p.state.Frozen = slices.Delete(p.state.Frozen, j, j+1)
		}
	}
}

// followProcessKills counts a pod's growth in memory anew from its first measurement after the kill. Otherwise the next
// leak would pass for a swing that has been seen before.
func (p *pass) followProcessKills() {
	p.state.ProcessKills = slices.DeleteFunc(p.state.ProcessKills, func(k processKill) bool {
		measured, listed := p.Summary.Pods[k.UID]
		switch {
		case !p.within(firstBackoff, k.Began):
			return true
		case k.Ended == 0:
			return false
		case k.resource() != Memory: // What it wrote still counts against its pod.
			return true
		}
		for i := range p.state.Accounts {
			a := &p.state.Accounts[i]
			if j := slices.IndexFunc(a.Pods, func(g growth) bool { return g.UID == k.UID }); j >= 0 && a.Signal.Resource() == Memory {
				a.Pods, a.Balanced = slices.Clone(a.Pods), 0
				a.Pods[j] = growth{UID: k.UID, From: measured.Memory.Amount}
			}
		}
		p.measure(Measurement{Resource: Memory, MaxAge: freshUsage / 2})
		return !listed || measured.Memory.Time > k.Ended
	})
}
