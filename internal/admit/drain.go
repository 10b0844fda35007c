package admit

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/internal/monitor"
	"github.com/evictd/evictd/internal/sys/apierror"
	"github.com/evictd/evictd/internal/sys/peer"
	"github.com/evictd/evictd/pod"
)

// reasonDrained is the reason of a verdict, and the label of its metric.
const reasonDrained = "Drained"

func ofDaemonSet(p pod.Pod) bool { return strings.HasPrefix(p.Owner, "DaemonSet/") }

// admit lets in the pods that a drain leaves as part of the node.
func (c *Cordon) admit(candidate pod.Pod) admission.Verdict {
	if c.Order() == nil || candidate.Critical() || ofDaemonSet(candidate) {
		return admission.Verdict{Admit: true}
	}
	return admission.Verdict{Reason: reasonDrained, Message: `The node is drained, and takes no new pods until "evictd undrain". `}
}

// SetDrained cordons or uncordons the node. Evicting its pods is the client's job.
func (a *Admitter) SetDrained(ctx context.Context, drained bool, caller peer.Caller) (Drain, error) {
	if !caller.Admin() {
		return Drain{}, fmt.Errorf("%w: only root may drain or undrain the node", apierror.ErrForbidden)
	}
	var order *DrainOrder
	by, event := caller.Name(), "opened the node to new pods"
	if drained {
		order, event = &DrainOrder{By: by, Since: time.Now().UTC().Truncate(time.Second)}, "closed the node to new pods"
	}
	// A pretended drain is not kept, or the end of the dry run would cordon the node.
	pretend := drained && a.Settings().DryRun
	if pretend || a.Cordon.set(order) {
		a.Log.Warn(event, "by", by, "dryRun", pretend)
		a.Wake.Send() // The runtimes hear of it with the next decision.
	}
	a.Cordon.awaitSaved(ctx)
	return a.Drain(), nil
}

// Drain returns what stands between the node and being drained.
func (a *Admitter) Drain() Drain {
	state := Drain{
		Drained: a.Cordon.Order(), DryRun: a.Settings().DryRun, Pods: []pod.Ref{}, Left: []PodNote{}, Silent: []monitor.Source{},
	}
	if err := a.Cordon.Check(); err != nil {
		state.Unsaved = err.Error()
	}
	// Before the store is read, which has a runtime's pods by the time that it has answered.
	for _, instance := range a.Runtimes.All {
		if status := instance.Status(); status.Stale {
			state.Silent = append(state.Silent, monitor.Source{Name: instance.Label, Error: status.Err.Error()})
		}
	}
	for _, entry := range a.Pods.List() {
		switch p := entry.Pod; {
		case !p.Evictable():
			state.Left = append(state.Left, PodNote{Ref: p.Ref, Why: entry.Immunity()})
		case ofDaemonSet(p):
			state.Left = append(state.Left, PodNote{Ref: p.Ref, Why: "it belongs to " + p.Owner})
		default:
			state.Pods = append(state.Pods, p.Ref)
		}
	}
	// A victim leaves the store before it has been cleared away.
	for _, ref := range a.Evictor.Leaving() {
		if !slices.Contains(state.Pods, ref) && !slices.ContainsFunc(state.Left, func(left PodNote) bool { return left.Ref == ref }) {
			state.Pods = append(state.Pods, ref)
		}
	}
	return state
}
