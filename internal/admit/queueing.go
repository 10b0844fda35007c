package admit

import (
	"context"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/internal/admit/queue"
	"github.com/evictd/evictd/internal/admit/quota"
	"github.com/evictd/evictd/internal/runtime/local"
	"github.com/evictd/evictd/internal/sys/peer"
	"github.com/evictd/evictd/stats"
)

// ReasonQueued is the reason of the verdict for a job whose turn has not come, or has passed.
const ReasonQueued = "Queued"

// QueueRequest is the body of POST /v1/queue. Its fields are as in [queue.Application].
type QueueRequest struct {
	local.Spec
	Ticket  string        `json:"ticket"`
	Command string        `json:"command,omitempty"`
	Arrived stats.Instant `json:"arrived,omitempty"`
	Retry   bool          `json:"retry,omitempty"`
}

// Wait says where a job stands in the queue. It refuses one that only a person's act could let in.
func (a *Admitter) Wait(ctx context.Context, request QueueRequest, caller peer.Caller) (queue.Place, error) {
	if a.local() == nil {
		return queue.Place{}, errNoLocalRuntime
	}
	if err := a.local().Status().Err; err != nil {
		return queue.Place{}, err
	}
	candidate, account := admission.Candidate{Pod: request.Pod()}, admission.UserAccount(caller.UID)
	if a.skipsQueue(candidate) {
		return queue.Place{Granted: true}, nil
	}
	alone := a.rules().Review(candidate, account, admission.Holdings{})
	if alone.Admit {
		alone.Verdict = a.Cordon.admit(alone.Pod)
	}
	if !alone.Admit {
		return queue.Place{Refusal: new(a.announce(alone.Pod, alone.Verdict))}, nil
	}
	now, _, err := a.book.Admit(a.rules(), quota.Request{
		Candidate: candidate, Account: account, ID: request.Ticket, Overrule: func(r admission.Review) admission.Review { return r },
	})
	if err != nil {
		return queue.Place{}, err
	}
	place := a.Queue.Ask(ctx, queue.Application{
		Ticket: request.Ticket, Pod: alone.Pod, Command: request.Command, Arrived: request.Arrived, Retry: request.Retry, OverQuota: now.Message,
	}, caller)
	if place.Refusal != nil {
		a.announce(alone.Pod, *place.Refusal)
	}
	return place, nil
}

func (a *Admitter) skipsQueue(candidate admission.Candidate) bool {
	return a.Settings().DryRun || candidate.Critical()
}

// Interrupt resumes the caller's job, which has been sent a signal.
func (a *Admitter) Interrupt(uid string, caller peer.Caller) { a.Queue.Interrupted(uid, caller.UID) }
