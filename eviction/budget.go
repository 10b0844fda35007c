package eviction

import (
	"slices"

	"github.com/evictd/evictd/pod"
)

// askBudget leaves the eviction to the pod's disruption budget, if it has one. The grace is never zero, which the
// Eviction API would take for a forced deletion.
func (v *victim) askBudget(of *pod.Pod) {
	if of.Budgeted {
		v.Asking, v.Grace = true, max(v.Grace, reactionTime)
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
	p.noteSetback(answer.UID, false)
}
