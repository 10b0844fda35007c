package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/evictd/evictd/stats"
)

// Verb is what to do to a pod.
type Verb string

// The verbs.
const (
	Pause  Verb = "pause"
	Resume Verb = "resume"
	// Release resumes a pod that has no room, and leaves it to the thresholds.
	Release Verb = "release"
	Evict   Verb = "evict"
)

// Action is one thing to do. Why is a sentence for people.
type Action struct {
	Verb Verb
	Pod  *Pod
	Why  string
}

// Pacer decides on pauses. Its zero value is that of a fresh start.
type Pacer struct {
	// stuckAt is when every job was first seen paused with stuckFree left.
	stuckAt   stats.Instant
	stuckFree int64
}

// Step looks at pods that have just been sampled. Without swap a pause frees nothing, so a pod is paused
// as soon as it grows into the room that its seniors need. With no maxPause nobody is.
func (s *Pacer) Step(node Node, pods []*Pod, maxPause time.Duration) (actions []Action) {
	pods = slices.SortedFunc(slices.Values(pods), seniority)
	var jobs []*Pod
	for _, p := range pods {
		if p.Kind == Job {
			jobs = append(jobs, p)
		}
	}
	// slack is what is left once every senior has what it needs, and slackNow once the running ones have.
	slack, slackNow := node.Memory.Free, node.Memory.Free
	for i, p := range pods {
		if p.Kind == Other {
			break
		}
		need, brake := p.need(node.Now), p.Memory.rate*brakeTime.Milliseconds()/1000+node.Memory.jitter()
		if i > 0 || p.Kind != Job {
			brake += node.Memory.margin()
		}
		fitsWhole := p.Size > 0 && p.withinSize() && need <= slackNow
		// A job that is alone waits for nobody.
		spared := maxPause == 0 || !node.Memory.Known || p.Leaving || node.Now < p.ExemptUntil || p.Kind == Job && len(jobs) == 1
		runs := true
		switch paused := p.Paused(); {
		case !paused && !spared && !fitsWhole && p.Memory.grewAt == node.Now && slack < brake:
			actions, runs = append(actions, Action{Pause, p, pauseReason(slack < node.Memory.Free)}), false
		case !paused:
		case spared:
			actions = append(actions, Action{Resume, p, "It no longer waits for room."})
		case fitsWhole, slack >= p.Memory.Swapped+2*brake:
			actions = append(actions, Action{Resume, p, "There is room for it again."})
		case node.Now.Sub(p.PausedAt) >= maxPause:
			actions = append(actions, Action{Release, p, "Its pause has lasted for " + maxPause.String() + ", which is the limit."})
		default:
			runs = false
		}
		if p.Kind == Job && !p.Leaving {
			if slack -= need; runs {
				slackNow -= need
			}
		}
	}
	if len(actions) > 0 {
		s.stuckAt = 0
		return actions
	}
	return s.breakDeadlock(node, jobs)
}

func pauseReason(forSeniors bool) string {
	if forSeniors {
		return "It grows into the memory that older jobs need to finish."
	}
	return "It grows, and the node is close to its memory threshold."
}

// breakDeadlock acts once no job can progress. While memory still falls, the jobs are not the cause.
func (s *Pacer) breakDeadlock(node Node, jobs []*Pod) []Action {
	switch {
	case len(jobs) == 0, slices.ContainsFunc(jobs, func(p *Pod) bool { return !p.Paused() || p.Reclaiming }):
		s.stuckAt = 0
		return nil
	case s.stuckAt == 0, node.Memory.Free < s.stuckFree-leastBrake:
		s.stuckAt, s.stuckFree = node.Now, node.Memory.Free
		return nil
	case node.Now.Sub(s.stuckAt) < deadlockTime:
		return nil
	}
	s.stuckAt = 0
	oldest := jobs[0]
	if victim := leastWork(node, oldest, jobs[1:]); victim != nil {
		return []Action{{Evict, victim, "Every queued job was paused for want of memory, and this one had the least work to lose."}}
	}
	return []Action{{Release, oldest, "Every queued job is paused, and evicting the others would not make room for this one."}}
}

// leastWork returns the job to give up for the oldest, or nil if the oldest itself is what does not fit.
func leastWork(node Node, oldest *Pod, others []*Pod) *Pod {
	// A job that keeps to its size does not pay for one that is far beyond its own.
	overrun := oldest.Size > 0 && oldest.Memory.Peak > oldest.Size+oldest.Size/2
	others = slices.DeleteFunc(slices.Clone(others), func(p *Pod) bool { return overrun && p.withinSize() })
	var held, most int64
	for _, p := range others {
		held, most = held+p.Memory.Resident, max(most, p.Memory.Resident)
	}
	if held == 0 || held < oldest.Memory.Resident/minorShare {
		return nil
	}
	others = slices.DeleteFunc(others, func(p *Pod) bool { return p.Memory.Resident < most/minorShare })
	return slices.MinFunc(others, func(a, b *Pod) int {
		return cmp.Or(cmp.Compare(a.Priority, b.Priority), cmp.Compare(a.Work(node.Now), b.Work(node.Now)), seniority(b, a))
	})
}
