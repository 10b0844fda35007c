package agent

import (
	"context"
	"errors"
	"time"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/internal/api"
	"github.com/evictd/evictd/internal/runtime/local"
	"github.com/evictd/evictd/pod"
)

// endPatience is how long "evictd run" is kept waiting for its pod to be cleared
// away and for the record of an eviction to be complete.
const endPatience = 10 * time.Second

var errNoLocalRuntime = errors.New("the agent's --runtime does not include local")

// Admit implements [api.Gate].
func (a *agent) Admit(candidate pod.Pod) admission.Verdict {
	v := a.view.Load()
	if !v.turning() {
		return admission.Verdict{Admit: true} // What it last saw is no longer known.
	}
	verdict := admission.Pressure(v.decision.Conditions, candidate)
	if verdict.Admit {
		return verdict
	}
	dryRun := a.current.Load().policy.DryRun
	a.Log.Info("refusing a pod", "pod", shortened(candidate.String()), "reason", verdict.Reason, "dryRun", dryRun)
	if dryRun {
		verdict.Admit = true
	} else {
		a.metrics.Rejections.WithLabelValues(verdict.Reason).Inc()
	}
	return verdict
}

// shortened keeps a name that nobody has validated from flooding the log.
func shortened(name string) string { return name[:min(len(name), 512)] }

// Start implements [api.Gate].
func (a *agent) Start(ctx context.Context, spec local.Spec, caller local.Caller) (api.Started, error) {
	verdict := a.Admit(spec.Pod())
	switch {
	case !verdict.Admit:
		return api.Started{Verdict: verdict}, nil
	case a.local == nil:
		return api.Started{}, errNoLocalRuntime
	}
	joined, err := a.local.Join(ctx, spec, caller)
	if err != nil {
		return api.Started{}, err
	}
	a.Log.Debug("started a pod", "pod", spec.Pod().String(), "uid", joined.UID, "user", caller.UID)
	return api.Started{Verdict: verdict, Pod: &joined}, nil
}

// End implements [api.Gate].
func (a *agent) End(ctx context.Context, uid string, caller local.Caller) (api.Ended, error) {
	if a.local == nil {
		return api.Ended{}, errNoLocalRuntime
	}
	ctx, cancel := context.WithTimeout(ctx, endPatience)
	defer cancel()
	// What cannot be cleared away now is the runtime's to try again.
	if err := a.local.Leave(ctx, uid, caller); errors.Is(err, local.ErrForbidden) {
		return api.Ended{}, err
	}
	a.ledger.await(ctx, uid)
	if record, evicted := a.ledger.evictionOf(uid); evicted {
		return api.Ended{Eviction: &record}, nil
	}
	return api.Ended{}, nil
}
