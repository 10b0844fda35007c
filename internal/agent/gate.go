package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/internal/admit"
	"github.com/evictd/evictd/internal/admit/quota"
	"github.com/evictd/evictd/internal/events"
	"github.com/evictd/evictd/internal/runtime/local"
	"github.com/evictd/evictd/internal/sys/apierror"
	"github.com/evictd/evictd/internal/sys/peer"
	"github.com/evictd/evictd/pod"
)

// endPatience is how long "evictd run" is kept waiting for its pod to be cleared
// away and for the record of an eviction to be complete.
const endPatience = 10 * time.Second

// joinPatience is how long a local pod may take to start, and so how long its quota is reserved.
const joinPatience = 30 * time.Second

var errNoLocalRuntime = errors.New("the agent's --runtime does not include local")

// Admit judges a pod by the state of the node alone, and by no limit or quota.
func (a *agent) Admit(candidate pod.Pod) admission.Verdict {
	return a.announce(candidate, a.nodeVerdict(candidate))
}

func (a *agent) nodeVerdict(candidate pod.Pod) admission.Verdict {
	verdict := a.drain.admit(candidate)
	// A gate may ask before the first Step. What a loop that has stalled last saw is no longer known.
	if v := a.view.Load(); verdict.Admit && v != nil && v.turning() {
		verdict = admission.Pressure(v.decision.Conditions, candidate)
	}
	return verdict
}

// announce logs and counts a refusal, or in a dry run turns it into a remark.
func (a *agent) announce(candidate pod.Pod, verdict admission.Verdict) admission.Verdict {
	if verdict.Admit {
		return verdict
	}
	dryRun := a.current.Load().policy.DryRun
	a.publish(events.Event{Type: events.Refused, Name: shortened(candidate.Name), Namespace: shortened(candidate.Namespace), Message: shortened(verdict.Message)})
	a.Log.Info("refusing a pod", "pod", shortened(candidate.String()), "reason", verdict.Reason, "message", verdict.Message, "dryRun", dryRun)
	if dryRun {
		verdict.Admit = true
	} else {
		a.metrics.Rejections.WithLabelValues(verdict.Reason).Inc()
	}
	return verdict
}

// review is the whole chain. The node judges the pod with its defaults, which may change its
// class, and its refusal outweighs that of a rule.
func (a *agent) review(request quota.Request, existing bool) (admission.Review, bool, error) {
	request.Overrule = func(review admission.Review) admission.Review {
		if verdict := a.nodeVerdict(review.Pod); !verdict.Admit && !existing {
			review.Verdict = verdict
		}
		review.Verdict = a.announce(review.Pod, review.Verdict)
		return review
	}
	return a.book.Admit(a.rules(), request)
}

// Apply implements [api.Gate].
func (a *agent) Apply(ctx context.Context, application admit.Application) (admit.Admission, error) {
	if application.Resize != nil {
		var known bool
		if application.Candidate, known = a.resized(application.ID, *application.Resize); !known {
			return admit.Admission{}, fmt.Errorf("cannot judge the change: no running pod is known by the ID %.64q", application.ID)
		}
	}
	settings := a.current.Load().settings
	request := quota.Request{Candidate: application.Candidate, ID: application.ID, Account: namespaceOf(application.Pod)}
	if application.Reserve {
		request.Hold = settings.ReservationPeriod
	}
	var unchecked error
	if a.rules().QuotaOf(request.Account) >= 0 && !application.Critical() {
		unchecked = a.checkDaemons(ctx)
	}
	// The pods that are known may suffice to refuse. If not, a caller that fails open will go
	// ahead, so the reservation is made all the same.
	review, reserved, err := a.review(request, application.Existing || application.Resize != nil)
	if err = cmp.Or(err, unchecked); err != nil && review.Admit && !settings.DryRun {
		return admit.Admission{}, err
	}
	answer := admit.Admission{Verdict: review.Verdict, Defaults: review.Defaults}
	if reserved {
		answer.ReservedSeconds = int64(request.Hold / time.Second)
	}
	return answer, nil
}

// shortened keeps a name that nobody has validated from flooding the log.
func shortened(name string) string { return name[:min(len(name), 512)] }

// Start implements [api.Gate].
func (a *agent) Start(ctx context.Context, spec local.Spec, caller peer.Caller) (admit.Started, error) {
	uid, dryRun := uuid.NewString(), a.current.Load().policy.DryRun
	review, _, err := a.review(quota.Request{
		Candidate: admission.Candidate{Pod: spec.Pod()}, Account: admission.UserAccount(caller.UID), ID: uid, Hold: joinPatience,
	}, false)
	// By then the pod is in the store, or never will be.
	defer a.book.Release(uid)
	verdict := review.Verdict
	switch {
	case err != nil:
		return admit.Started{}, err
	case !verdict.Admit:
		return admit.Started{Verdict: verdict}, nil
	case a.local == nil:
		return admit.Started{}, errNoLocalRuntime
	case !dryRun: // A default limit could get the pod killed.
		spec.Requests, spec.Limits = review.Pod.Requests, review.Pod.Limits
	}
	ctx, cancel := context.WithTimeout(ctx, joinPatience)
	defer cancel()
	joined, err := a.local.Join(ctx, uid, spec, caller)
	if err != nil {
		return admit.Started{}, err
	}
	a.Log.Debug("started a pod", "pod", spec.Pod().String(), "uid", joined.UID, "user", caller.UID)
	return admit.Started{Verdict: verdict, Pod: &joined}, nil
}

// End implements [api.Gate].
func (a *agent) End(ctx context.Context, uid string, caller peer.Caller) (admit.Ended, error) {
	if a.local == nil {
		return admit.Ended{}, errNoLocalRuntime
	}
	ctx, cancel := context.WithTimeout(ctx, endPatience)
	defer cancel()
	// What cannot be cleared away now is the runtime's to try again.
	if err := a.local.Leave(ctx, uid, caller); errors.Is(err, apierror.ErrForbidden) {
		return admit.Ended{}, err
	}
	a.ledger.await(ctx, uid)
	if record, evicted := a.ledger.evictionOf(uid); evicted {
		return admit.Ended{Eviction: &record}, nil
	}
	return admit.Ended{}, nil
}
