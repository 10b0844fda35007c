package queue

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/evictd/evictd/internal/admit/queue/plan"
	"github.com/evictd/evictd/pod"
)

// Waiting is a job in the queue.
type Waiting struct {
	Name      string        `json:"name"`
	Namespace string        `json:"namespace"`
	Priority  int32         `json:"priority"`
	Requests  pod.Resources `json:"requests"`
	// Memory is what room is sought for: the request, or an estimate.
	Memory  int64     `json:"memory"`
	Arrived time.Time `json:"arrived"`
	Hold    plan.Hold `json:"hold"`
	Why     string    `json:"why"`
}

// Report returns the jobs that wait, in order, and since when each paused pod has been, by UID.
func (q *Queue) Report() (waiting []Waiting, paused map[string]time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	waiting, paused = []Waiting{}, map[string]time.Time{}
	for _, t := range q.tickets {
		waiting = append(waiting, Waiting{
			Name: t.Ref.Name, Namespace: t.Ref.Namespace, Priority: t.Priority, Requests: t.Requests, Memory: max(t.Size, t.Guess),
			Arrived: t.Arrived.Wall().UTC().Round(time.Millisecond), Hold: t.Hold, Why: q.why(t),
		})
	}
	for uid, m := range q.members {
		if m.Paused() {
			paused[uid] = m.PausedAt.Wall().UTC().Round(time.Millisecond)
		}
	}
	return waiting, paused
}

// placeOf and why need q.mu held.
func (q *Queue) placeOf(t *ticket) Place {
	place := Place{Granted: t.Hold == "", Hold: t.Hold, Why: q.why(t), Arrived: t.Arrived}
	ahead := slices.Index(q.tickets, t)
	for i, other := range q.tickets {
		if other.Hold != "" {
			if place.Of++; i <= ahead {
				place.Place++
			}
		}
	}
	return place
}

func (q *Queue) why(t *ticket) string {
	switch t.Hold {
	case "":
		return "it is starting"
	case plan.HoldAbsent:
		return "its client has stopped asking"
	case plan.HoldQuota:
		return strings.TrimRight(t.overQuota, ". ")
	case plan.HoldPressure:
		return "the threshold on " + string(q.node.Met) + " is met"
	case plan.HoldPaused:
		return "running jobs are paused for want of memory"
	case plan.HoldStorage:
		return fmt.Sprintf("it requests %s of storage, and %s is left", rounded(t.Needs), rounded(t.Free))
	case plan.HoldMemory:
		verb := "requests"
		if t.Guess > 0 {
			verb = "is new, so is guessed to need"
		} else if t.Needs != t.Requests.Memory {
			verb = "has needed"
		}
		return fmt.Sprintf("it %s %s of memory, and %s is left", verb, rounded(t.Needs), rounded(t.Free))
	default:
		return "other jobs are ahead of it"
	}
}
