package eviction

import (
	"slices"
	"time"

	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

const (
	// leastAskedGrace keeps an eviction that was asked for apart from a kill.
	leastAskedGrace = time.Second
	// refusalPause is how long soft thresholds pass over a pod whose manager refused.
	refusalPause = 15 * time.Second
)

type refusal struct {
	UID string        `json:"uid"`
	At  stats.Instant `json:"at"`
}

// askFirst leaves the eviction to the pod's disruption budget, if it has one.
func (v *victim) askFirst(of *pod.Pod) {
	if of.Budgeted {
		v.Asking, v.Grace = true, max(v.Grace, leastAskedGrace)
	}
}

// noteAnswer ignores an answer that comes after a hard threshold has overruled it.
func (p *pass) noteAnswer(answer Outcome) {
	i := slices.IndexFunc(p.state.Victims, func(v victim) bool { return v.Pod.UID == answer.UID && v.Asking })
	if i < 0 {
		return
	}
	v := &p.state.Victims[i]
	if answer.Kind == Accepted {
		v.Asking, v.Began = false, p.Now
		return
	}
	p.decision.Finished = append(p.decision.Finished, Finished{Pod: v.Pod, Refused: true})
	p.state.Victims = slices.Delete(p.state.Victims, i, i+1)
	p.state.Evicted = slices.DeleteFunc(p.state.Evicted, func(uid string) bool { return uid == answer.UID })
	p.state.Refusals = slices.DeleteFunc(p.state.Refusals, func(r refusal) bool { return r.UID == answer.UID || !p.within(refusalPause, r.At) })
	p.state.Refusals = append(p.state.Refusals, refusal{answer.UID, p.Now})
}

func (p *pass) justRefused(uid string) bool {
	return slices.ContainsFunc(p.state.Refusals, func(r refusal) bool { return r.UID == uid && p.within(refusalPause, r.At) })
}
