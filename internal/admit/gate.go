package admit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/admit/quota"
	"github.com/evictd/evictd/internal/events"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

// Application is the body of POST /v1/admit.
type Application struct {
	admission.Candidate
	// ID is the container's or the sandbox's. Without one, the pod goes by its name.
	ID string `json:"id,omitempty"`
	// Reserve keeps the pod's quota for it. It is ignored unless root or the agent's user asks.
	Reserve bool `json:"reserve,omitempty"`
	// Existing means that the pod is not new, so only the limits apply to it.
	Existing bool `json:"existing,omitempty"`
	// Resize, with an ID, stands for the whole candidate: the running pod with this change.
	Resize *Resize `json:"resize,omitempty"`
	// Container is set by "evictd gate", and has containerRules applied to the pod.
	Container *Container `json:"container,omitempty"`
}

// Container is what a gate knows of a container beside its pod.
type Container struct {
	Labels map[string]string `json:"labels,omitempty"`
	// Service means that a systemd unit starts it.
	Service bool `json:"service,omitempty"`
}

// Resize is a change to the memory of a pod of one container. Zero leaves a figure as it is.
type Resize struct {
	Request int64 `json:"request,omitempty"`
	Limit   int64 `json:"limit,omitempty"`
}

// Admission is the answer of POST /v1/admit. A refusal is an answer, and not an error.
type Admission struct {
	admission.Verdict
	Defaults []admission.Default `json:"defaults,omitempty"`
	// ReservedSeconds is how long the pod's quota is kept for it, if it is.
	ReservedSeconds int64 `json:"reservedSeconds,omitempty"`
}

// Admit judges a pod by a drain and the conditions that are not waived, and by no limit or quota.
func (a *Admitter) Admit(candidate pod.Pod, waived ...eviction.ConditionType) admission.Verdict {
	return a.announce(candidate, a.verdictWaiving(candidate, waived))
}

func (a *Admitter) nodeVerdict(candidate pod.Pod) admission.Verdict {
	return a.verdictWaiving(candidate, nil)
}

func (a *Admitter) verdictWaiving(candidate pod.Pod, waived []eviction.ConditionType) admission.Verdict {
	verdict := a.Cordon.admit(candidate)
	// A gate may ask before the first Step. What a loop that has stalled last saw is no longer known.
	if seen := a.observed.Load(); verdict.Admit && seen != nil && stats.Now() < seen.expires {
		heeded := slices.DeleteFunc(slices.Clone(seen.conditions), func(c eviction.Condition) bool { return slices.Contains(waived, c.Type) })
		verdict = admission.Pressure(heeded, candidate)
	}
	return verdict
}

// announce logs and counts a rejection, or in a dry run turns it into a remark.
func (a *Admitter) announce(candidate pod.Pod, verdict admission.Verdict) admission.Verdict {
	if verdict.Admit {
		return verdict
	}
	dryRun := a.Settings().DryRun
	a.Publish(events.Event{Type: events.Refused, Name: truncated(candidate.Name), Namespace: truncated(candidate.Namespace), Message: truncated(verdict.Message)})
	a.Log.Info("refusing a pod", "pod", truncated(candidate.String()), "reason", verdict.Reason, "message", verdict.Message, "dryRun", dryRun)
	if dryRun {
		verdict.Admit = true
	} else {
		a.Metrics.Rejections.WithLabelValues(verdict.Reason).Inc()
	}
	return verdict
}

// review is the whole chain. The node judges the pod with its defaults, which may change its
// class, and its rejection outweighs that of a rule.
func (a *Admitter) review(request quota.Request, existing bool) (admission.Review, bool, error) {
	request.Overrule = func(review admission.Review) admission.Review {
		if verdict := a.nodeVerdict(review.Pod); !verdict.Admit && !existing {
			review.Verdict = verdict
		}
		review.Verdict = a.announce(review.Pod, review.Verdict)
		return review
	}
	return a.book.Admit(a.rules(), request)
}

// Apply judges a pod by the whole chain, and reserves its quota if asked to.
func (a *Admitter) Apply(ctx context.Context, application Application) (Admission, error) {
	if application.Resize != nil {
		var known bool
		if application.Candidate, known = a.resized(application.ID, *application.Resize); !known {
			return Admission{}, fmt.Errorf("cannot judge the change: no running pod is known by the ID %.64q", application.ID)
		}
	}
	settings, existing := a.Settings(), application.Existing || application.Resize != nil
	if c := application.Container; c != nil {
		application.Pod = settings.RuleFor(application.Name, c.Labels).Apply(application.Pod)
		existing = existing || a.isReplacement(application.Ref, c.Service)
	}
	request := quota.Request{Candidate: application.Candidate, ID: application.ID, Account: namespaceOf(application.Pod)}
	if application.Reserve {
		request.Hold = settings.ReservationPeriod
	}
	var unchecked error
	if a.rules().QuotaOf(request.Account) >= 0 && !application.Critical() {
		unchecked = a.checkDaemons(ctx)
	}
	// The pods that are known may suffice to reject. If not, a caller that fails open will go
	// ahead, so the reservation is made all the same.
	review, reserved, err := a.review(request, existing)
	if err = cmp.Or(err, unchecked); err != nil && review.Admit && !settings.DryRun {
		return Admission{}, err
	}
	answer := Admission{Verdict: review.Verdict, Defaults: review.Defaults}
	if reserved {
		answer.ReservedSeconds = int64(request.Hold / time.Second)
	}
	return answer, nil
}

// isReplacement reports whether a new container is in truth a restart, as with Quadlet's "podman run --replace" or
// "docker compose up". Its predecessor is gone by now, so a rejection would be an outage. A drain still holds.
func (a *Admitter) isReplacement(candidate pod.Ref, service bool) bool {
	return a.Cordon.Order() == nil &&
		a.Runtimes.First(func(i *runtime.Instance) bool { return i.Replaces != nil && i.Replaces(candidate, service) }) != nil
}

// truncated keeps a name that nobody has validated from flooding the log.
func truncated(name string) string { return name[:min(len(name), 512)] }

// AdmitSandbox implements [runtime.Admitter]. It fails open, as the runtime does when the agent is down.
func (a *Admitter) AdmitSandbox(ctx context.Context, sandbox string, candidate admission.Candidate) admission.Verdict {
	answer, err := a.Apply(ctx, Application{Candidate: candidate, ID: sandbox, Reserve: true, Existing: !candidate.Sandbox})
	if err != nil {
		a.Log.Warn("admitting a pod without a verdict", "pod", truncated(candidate.String()), "error", err)
		return admission.Verdict{Admit: true}
	}
	return answer.Verdict
}

// DefaultMemoryLimit implements [runtime.Admitter].
func (a *Admitter) DefaultMemoryLimit(p pod.Pod) int64 {
	if a.Settings().DryRun {
		return 0
	}
	return a.rules().Review(admission.Candidate{Pod: p}, namespaceOf(p), admission.Holdings{}).Pod.Limits.Memory
}

// Release implements [runtime.Admitter].
func (a *Admitter) Release(sandbox string) { a.book.Release(sandbox) }
