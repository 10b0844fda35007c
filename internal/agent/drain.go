package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/internal/admit"
	"github.com/evictd/evictd/internal/monitor"
	"github.com/evictd/evictd/internal/sys/apierror"
	"github.com/evictd/evictd/internal/sys/peer"
	"github.com/evictd/evictd/pod"
)

// reasonDrained is the reason of a verdict, and the label of its metric.
const reasonDrained = "Drained"

func (a *agent) startDrain(ctx context.Context) {
	a.drain = openDrain(a.dirs.state, a.dirs.run)
	a.metrics.Rejections.WithLabelValues(reasonDrained)
	if order := a.drain.order.Load(); order != nil {
		a.Log.Warn(`the node is drained, and refuses new pods until "evictd undrain"`, "by", order.By, "since", order.Since)
	}
	a.workers.Go(func() { a.drain.run(ctx) })
}

func ofDaemonSet(p pod.Pod) bool { return strings.HasPrefix(p.Owner, "DaemonSet/") }

// admit lets in the pods that a drain leaves as part of the node.
func (d *drain) admit(candidate pod.Pod) admission.Verdict {
	if !d.closed() || candidate.Critical() || ofDaemonSet(candidate) {
		return admission.Verdict{Admit: true}
	}
	return admission.Verdict{Reason: reasonDrained, Message: `The node is drained, and takes no new pods until "evictd undrain". `}
}

// SetDrained implements [api.Drainer].
func (a *agent) SetDrained(ctx context.Context, drained bool, caller peer.Caller) (admit.Drain, error) {
	if !caller.Admin() {
		return admit.Drain{}, fmt.Errorf("%w: only root may drain or undrain the node", apierror.ErrForbidden)
	}
	var order *admit.DrainOrder
	by, event := caller.Name(), "opened the node to new pods"
	if drained {
		order, event = &admit.DrainOrder{By: by, Since: time.Now().UTC().Truncate(time.Second)}, "closed the node to new pods"
	}
	// A pretended drain is not kept, or the end of the dry run would close the node.
	pretend := drained && a.current.Load().policy.DryRun
	if pretend || a.drain.set(order) {
		a.Log.Warn(event, "by", by, "dryRun", pretend)
		signal(a.wake) // For the observers.
	}
	a.drain.awaitSaved(ctx)
	return a.Drain(), nil
}

// Drain implements [api.Drainer].
func (a *agent) Drain() admit.Drain {
	state := admit.Drain{
		Drained: a.drain.order.Load(), DryRun: a.current.Load().policy.DryRun, Pods: []pod.Ref{}, Left: []admit.PodNote{}, Silent: []monitor.Source{},
	}
	if err := a.drain.check(); err != nil {
		state.Unsaved = err.Error()
	}
	// Before the store is read, which has a runtime's pods by the time that it has answered.
	for _, f := range a.followers {
		if err := f.Check(); err != nil {
			state.Silent = append(state.Silent, monitor.Source{Name: f.name, Error: err.Error()})
		}
	}
	for _, entry := range a.roster.List() {
		switch p := entry.Pod; {
		case !p.Evictable():
			state.Left = append(state.Left, admit.PodNote{Ref: p.Ref, Why: immunity(p)})
		case ofDaemonSet(p):
			state.Left = append(state.Left, admit.PodNote{Ref: p.Ref, Why: "it belongs to " + p.Owner})
		default:
			state.Pods = append(state.Pods, p.Ref)
		}
	}
	// A victim leaves the store before it has been cleared away.
	for _, ref := range a.ledger.leaving() {
		if !slices.Contains(state.Pods, ref) && !slices.ContainsFunc(state.Left, func(left admit.PodNote) bool { return left.Ref == ref }) {
			state.Pods = append(state.Pods, ref)
		}
	}
	return state
}
