package admit

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/internal/admit/quota"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/runtime/local"
	"github.com/evictd/evictd/internal/sys/apierror"
	"github.com/evictd/evictd/internal/sys/peer"
	"github.com/evictd/evictd/pod"
)

// endTimeout is how long "evictd run" is kept waiting for its pod to be cleared
// away and for the record of an eviction to be complete.
const endTimeout = 10 * time.Second

// joinTimeout is how long a local pod may take to start, and so how long its quota is reserved.
const joinTimeout = 30 * time.Second

var errNoLocalRuntime = errors.New("the agent's --runtime does not include local")

// StartRequest is the body of POST /v1/pods.
type StartRequest struct {
	local.Spec
	// Ticket is one that the queue has granted.
	Ticket string `json:"ticket,omitempty"`
	// Cleanup asks to run on a full disk, within an allowance.
	Cleanup bool `json:"cleanup,omitempty"`
}

// Started is the answer of POST /v1/pods. Pod is set if the verdict admits.
type Started struct {
	Verdict admission.Verdict `json:"verdict"`
	Pod     *local.Joined     `json:"pod,omitempty"`
}

// Ended is the answer of POST /v1/pods/{uid}/end.
type Ended struct {
	// Eviction is null unless the pod was evicted.
	Eviction *journal.Record `json:"eviction"`
	// Paused is how long the queue held the pod, in all.
	Paused time.Duration `json:"pausedNanoseconds,omitempty"`
}

// Start puts the calling process through admission, and makes it a local pod.
func (a *Admitter) Start(ctx context.Context, request StartRequest, caller peer.Caller) (Started, error) {
	spec, uid, settings := request.Spec, uuid.NewString(), a.Settings()
	spec.SharesName = request.Ticket != ""
	candidate, dryRun := admission.Candidate{Pod: spec.Pod()}, settings.DryRun
	judge := a.nodeVerdict
	switch {
	case request.Cleanup && settings.CleanupAllowance > 0:
		a.startingCleanup.Lock()
		defer a.startingCleanup.Unlock()
		judge = func(p pod.Pod) admission.Verdict { return a.cleanupVerdict(p, caller.UID) }
		defer a.Queue.CleanupStarted(uid, caller.UID, settings.CleanupAllowance)
	case request.Ticket == "", a.skipsQueue(candidate):
	case !a.Queue.Begin(request.Ticket, caller.UID):
		return Started{Verdict: admission.Verdict{Reason: ReasonQueued, Message: "It is not the job's turn. "}}, nil
	default:
		// The queue has gone by what the node has now, so no condition holds the job back.
		judge = a.Cordon.admit
		defer a.Queue.Finish(request.Ticket, caller.UID, uid)
	}
	review, _, err := a.book.Admit(a.rules(), quota.Request{
		Candidate: candidate, Account: admission.UserAccount(caller.UID), ID: uid, Hold: joinTimeout,
		Overrule: func(review admission.Review) admission.Review {
			if verdict := judge(review.Pod); !verdict.Admit {
				review.Verdict = verdict
			}
			review.Verdict = a.announce(review.Pod, review.Verdict)
			return review
		},
	})
	// By then the pod is in the store, or never will be.
	defer a.book.Release(uid)
	verdict := review.Verdict
	switch {
	case err != nil:
		return Started{}, err
	case !verdict.Admit:
		return Started{Verdict: verdict}, nil
	case a.local() == nil:
		return Started{}, errNoLocalRuntime
	case !dryRun: // A default limit could get the pod killed.
		spec.Requests, spec.Limits = review.Pod.Requests, review.Pod.Limits
	}
	ctx, cancel := context.WithTimeout(ctx, joinTimeout)
	defer cancel()
	joined, err := a.local().Join(ctx, uid, spec, caller)
	if err != nil {
		return Started{}, err
	}
	a.Log.Debug("started a pod", "pod", spec.Pod().String(), "uid", joined.UID, "user", caller.UID)
	return Started{Verdict: verdict, Pod: &joined}, nil
}

// End clears away a local pod whose command has exited, and says whether it was evicted.
func (a *Admitter) End(ctx context.Context, uid string, caller peer.Caller) (Ended, error) {
	if a.local() == nil {
		return Ended{}, errNoLocalRuntime
	}
	ctx, cancel := context.WithTimeout(ctx, endTimeout)
	defer cancel()
	ended := Ended{Paused: a.Queue.Ended(uid, caller.UID)}
	// What cannot be cleared away now is the runtime's to try again.
	if err := a.local().Leave(ctx, uid, caller); errors.Is(err, apierror.ErrForbidden) {
		return Ended{}, err
	}
	a.Evictor.AwaitFinished(ctx, uid)
	if record, evicted := a.Evictor.EvictionOf(uid); evicted {
		ended.Eviction = &record
	}
	return ended, nil
}

// local returns the runtime of "evictd run", or nil if it is not named.
func (a *Admitter) local() *local.Runtime {
	for _, instance := range a.Runtimes.All {
		if found, ok := instance.Runtime.(*local.Runtime); ok {
			return found
		}
	}
	return nil
}
