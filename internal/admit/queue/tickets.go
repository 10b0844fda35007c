package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/internal/admit/queue/plan"
	"github.com/evictd/evictd/internal/sys/peer"
	"github.com/evictd/evictd/internal/sys/quantity"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

const (
	maxTickets        = 4096
	maxTicketsPerUser = 1024
	// The first in the queue is answered when its turn comes, or after holdTime. The others ask again
	// after askPerPlace for each place, up to longestAsk.
	holdTime    = time.Second
	askPerPlace = 100 * time.Millisecond
	longestAsk  = 3 * time.Second
	// A client that has not asked for absentAfter, as after Ctrl-Z, is passed. It keeps its place until
	// abandonAfter, or until its process has gone.
	absentAfter  = 10 * time.Second
	abandonAfter = 10 * time.Minute
)

// The reasons of the queue's refusals.
const (
	ReasonNeverFits = "NeverFits"
	ReasonQueueFull = "QueueFull"
)

// Application is a job that asks for its turn, or asks again.
type Application struct {
	// Ticket is the client's name for this wait.
	Ticket string
	// Pod has its defaults.
	Pod pod.Pod
	// Command is a hash of the command line.
	Command string
	// Arrived is that of an earlier answer, by which a job that is run again keeps its place.
	Arrived stats.Instant
	// Retry means that the job was evicted, so that its request may be too low.
	Retry bool
	// OverQuota says why its user's quota has no room for it, if it has none.
	OverQuota string
}

// Place is the answer of POST /v1/queue.
type Place struct {
	// Refusal is set for a job that waiting would not help.
	Refusal *admission.Verdict `json:"refusal,omitempty"`
	// Granted means that the job may start with its ticket.
	Granted bool `json:"granted"`
	// Place counts from 1, and Of is the length of the queue.
	Place int `json:"place"`
	Of    int `json:"of"`
	// Hold is why it waits for programs, and Why for people.
	Hold    plan.Hold     `json:"hold,omitempty"`
	Why     string        `json:"why,omitempty"`
	Arrived stats.Instant `json:"arrived"`
	// AskAgain is how long the client is to wait before it does.
	AskAgain time.Duration `json:"askAgainNanoseconds"`
}

// ticket is a job that waits.
type ticket struct {
	storedTicket
	plan.Waiter
	askedAt   stats.Instant
	overQuota string
	// judged means that a look has set its hold.
	judged bool
	// held means that it knows that it is next, so that its answer can wait.
	held bool
}

// inQueueOrder puts the jobs of running jobs first, since the others may be waiting for those to end.
func inQueueOrder(a, b *ticket) int {
	if nested := a.Parent != ""; nested != (b.Parent != "") {
		return cmp.Compare(b.Parent, a.Parent)
	}
	return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.Arrived, b.Arrived), cmp.Compare(a.ID, b.ID))
}

// Ask enters a job in the queue unless it is there, and says where it stands.
func (q *Queue) Ask(ctx context.Context, application Application, caller peer.Caller) Place {
	ctx, cancel := context.WithTimeout(ctx, holdTime)
	defer cancel()
	q.mu.Lock()
	defer q.mu.Unlock()
	t := q.find(application.Ticket, caller.UID)
	if t == nil {
		if refusal := q.checkLength(caller.UID); refusal != nil {
			return Place{Refusal: refusal}
		}
		t = q.enter(application, caller)
	}
	t.askedAt, t.overQuota = stats.Now(), application.OverQuota
	if t.judged = t.judged && !t.Absent && t.OverQuota == (t.overQuota != ""); !t.judged {
		q.Due.Send()
	}
	for ctx.Err() == nil && (!t.judged || t.Hold != "" && q.next() == t && t.held) {
		looked := q.looked
		q.mu.Unlock()
		select {
		case <-looked:
		case <-ctx.Done():
		}
		q.mu.Lock()
	}
	if refusal := q.neverFits(t); refusal != nil {
		q.drop(t)
		return Place{Refusal: refusal}
	}
	place := q.placeOf(t)
	if t.held = q.next() == t; !t.held {
		place.AskAgain = min(time.Duration(place.Place)*askPerPlace, longestAsk)
	}
	return place
}

// find and the unexported methods below need q.mu held.
func (q *Queue) find(id string, user uint32) *ticket {
	if i := slices.IndexFunc(q.tickets, func(t *ticket) bool { return t.ID == id && t.Owner == user }); i >= 0 {
		return q.tickets[i]
	}
	return nil
}

// next returns the first job that waits, or nil.
func (q *Queue) next() *ticket {
	if i := slices.IndexFunc(q.tickets, func(t *ticket) bool { return t.Hold != "" && !t.Absent }); i >= 0 {
		return q.tickets[i]
	}
	return nil
}

func (q *Queue) checkLength(user uint32) *admission.Verdict {
	own := 0
	for _, t := range q.tickets {
		if t.Owner == user {
			own++
		}
	}
	// No user can use up root's room.
	if own < maxTicketsPerUser && (len(q.tickets) < maxTickets || user == 0) {
		return nil
	}
	return &admission.Verdict{
		Reason: ReasonQueueFull, Message: fmt.Sprintf("The queue is full: it takes %d jobs, and %d of one user. ", maxTickets, maxTicketsPerUser),
	}
}

func (q *Queue) enter(application Application, caller peer.Caller) *ticket {
	p, now := application.Pod, stats.Now()
	t := newTicket(storedTicket{
		ID: application.Ticket, Owner: caller.UID, PID: caller.PID, Ref: p.Ref, Priority: p.Priority, Declared: p.Requests,
		Keys: keysOf(caller.UID, p.Ref, application.Command), Arrived: min(cmp.Or(application.Arrived, now), now), Retry: application.Retry,
		Parent: q.jobOf(caller.PID),
	})
	at, _ := slices.BinarySearchFunc(q.tickets, t, inQueueOrder)
	q.tickets, q.dirty = slices.Insert(q.tickets, at, t), true
	return t
}

func newTicket(stored storedTicket) *ticket {
	waiter := plan.Waiter{User: stored.Owner, Requests: stored.Declared, Nested: stored.Parent != "", Hold: plan.HoldOrder}
	return &ticket{storedTicket: stored, Waiter: waiter, askedAt: stats.Now()}
}

func (q *Queue) drop(t *ticket) {
	q.tickets, q.dirty = slices.DeleteFunc(q.tickets, func(other *ticket) bool { return other == t }), true
	q.Due.Send()
}

// dropAbandoned needs no word from a client, so one that is killed leaves the queue too.
func (q *Queue) dropAbandoned(now stats.Instant) {
	q.tickets = slices.DeleteFunc(q.tickets, func(t *ticket) bool {
		gone := now.Sub(t.askedAt) > abandonAfter || t.PID > 0 && errors.Is(unix.Kill(t.PID, 0), unix.ESRCH)
		q.dirty = q.dirty || gone
		return gone
	})
}

func (q *Queue) neverFits(t *ticket) *admission.Verdict {
	check := func(resource string, request int64, room plan.Room) *admission.Verdict {
		if !t.judged || !room.Known || request <= room.Usable {
			return nil
		}
		return &admission.Verdict{Reason: ReasonNeverFits, Message: fmt.Sprintf(
			"The request of %s of %s can never fit: an empty node has %s above the threshold on %s. ", quantity.Format(request), resource, rounded(room.Usable), room.Signal)}
	}
	return cmp.Or(check("memory", t.Requests.Memory, q.node.Memory), check("ephemeral-storage", t.Requests.EphemeralStorage, q.node.Storage))
}

func (q *Queue) judgeTickets(pods []*plan.Pod) {
	waiters := make([]*plan.Waiter, len(q.tickets))
	for i, t := range q.tickets {
		if !t.Starting {
			t.Size, t.Guess = q.sizeOf(t)
		}
		t.Absent, t.OverQuota, t.judged = q.node.Now.Sub(t.askedAt) > absentAfter, t.overQuota != "", true
		waiters[i] = &t.Waiter
	}
	plan.Admit(q.node, pods, waiters)
}

// sizeOf takes a job at its word, or else goes by earlier jobs like it. Failing that, the user's last jobs
// make its guess.
func (q *Queue) sizeOf(t *ticket) (size, guess int64) {
	alike, anyOfUser := t.Keys[:len(t.Keys)-1], t.Keys[len(t.Keys)-1:]
	if size = t.Requests.Memory; size == 0 || t.Retry {
		size = max(size, q.peaks.size(alike))
	}
	if size > 0 {
		return size, 0
	}
	return 0, cmp.Or(q.peaks.size(anyOfUser), plan.FirstGuess(q.node))
}

// Begin reports whether it is the ticket's turn. If so, its room is kept until Finish.
func (q *Queue) Begin(id string, user uint32) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	t := q.find(id, user)
	if t == nil || t.Hold != "" || t.Starting {
		return false
	}
	t.Starting = true
	return true
}

// Finish turns a ticket into a job, or with no UID puts it back.
func (q *Queue) Finish(id string, user uint32, uid string) {
	defer q.Due.Send()
	q.mu.Lock()
	defer q.mu.Unlock()
	t, m := q.find(id, user), q.own(uid, user)
	switch {
	case t == nil:
	case m == nil:
		t.Starting = false
	default:
		m.Role, m.Kind, m.Size, m.Guess, m.keys, m.parent = roleJob, plan.Job, t.Size, t.Guess, t.Keys, t.Parent
		q.drop(t)
		q.save()
	}
}
