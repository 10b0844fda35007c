package queue

import (
	"path/filepath"
	"slices"
	"time"

	"github.com/evictd/evictd/internal/admit/queue/plan"
	"github.com/evictd/evictd/internal/sys/jsonfile"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

const fileVersion = 1

// stored is what outlasts the agent. A pause does not: the next agent thaws the pod, and judges it afresh.
type stored struct {
	Tickets []storedTicket `json:"tickets"`
	Members []storedMember `json:"members"`
}

type storedTicket struct {
	ID    string `json:"id"`
	Owner uint32 `json:"owner"`
	// PID is the client's.
	PID      int           `json:"pid"`
	Ref      pod.Ref       `json:"pod"`
	Priority int32         `json:"priority"`
	Declared pod.Resources `json:"requests"`
	Keys     []string      `json:"keys"`
	Arrived  stats.Instant `json:"arrived"`
	Retry    bool          `json:"retry,omitempty"`
	// Parent is the UID of the job in which the client runs.
	Parent string `json:"parent,omitempty"`
}

type storedMember struct {
	UID       string        `json:"uid"`
	Role      role          `json:"role"`
	Started   stats.Instant `json:"started"`
	Size      int64         `json:"size,omitempty"`
	Guess     int64         `json:"guess,omitempty"`
	Peak      int64         `json:"peak,omitempty"`
	PausedFor time.Duration `json:"pausedNanoseconds,omitempty"`
	Keys      []string      `json:"keys,omitempty"`
	Allowance int64         `json:"allowance,omitempty"`
	Parent    string        `json:"parent,omitempty"`
}

func (q *Queue) path() string { return filepath.Join(q.RunDir, "queue.json") }

func (q *Queue) restore() {
	earlier, err := jsonfile.Load[stored](q.path(), fileVersion)
	if err != nil {
		q.Log.Warn("the queue is damaged; waiting jobs take their places again when they next ask", "error", err)
	}
	for _, t := range earlier.Tickets {
		if len(t.Keys) > 0 {
			q.tickets = append(q.tickets, newTicket(t))
		}
	}
	slices.SortFunc(q.tickets, inQueueOrder)
	for _, m := range earlier.Members {
		q.members[m.UID] = &member{
			Pod:  plan.Pod{UID: m.UID, Started: m.Started, Size: m.Size, Guess: m.Guess, PausedFor: m.PausedFor, Memory: plan.Memory{Peak: m.Peak}},
			Role: m.Role, keys: m.Keys, allowance: m.Allowance, savedPeak: m.Peak, parent: m.Parent,
		}
	}
}

// save only logs a failure, since the queue holds while the agent runs. It needs q.mu held.
func (q *Queue) save() {
	if !q.dirty {
		return
	}
	var all stored
	for _, t := range q.tickets {
		all.Tickets = append(all.Tickets, t.storedTicket)
	}
	for _, m := range q.members {
		if m.savedPeak = m.Memory.Peak; m.Role != "" {
			all.Members = append(all.Members, storedMember{m.UID, m.Role, m.Started, m.Size, m.Guess, m.Memory.Peak, m.PausedFor, m.keys, m.allowance, m.parent})
		}
	}
	err := jsonfile.Write(q.path(), fileVersion, all)
	if err != nil && !q.saveFailed {
		q.Log.Warn("the queue will not outlast a restart", "error", err)
	}
	q.dirty, q.saveFailed = false, err != nil
}
