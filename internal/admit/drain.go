package admit

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/internal/monitor"
	"github.com/evictd/evictd/internal/sys/peer"
	"github.com/evictd/evictd/pod"
)

// reasonDrained is the reason of a verdict, and the label of its metric.
const reasonDrained = "Drained"

// DrainOrder says who closed the node, and when.
type DrainOrder struct {
	By    string    `json:"by"`
	Since time.Time `json:"since"`
}

// Drain is the answer of GET /v1/drain, POST /v1/drain and POST /v1/undrain.
type Drain struct {
	// Drained is null while the node is open, which it stays in a dry run.
	Drained *DrainOrder `json:"drained"`
	DryRun  bool        `json:"dryRun"`
	// Refusing is what a best-effort pod would be told, for a drain or for pressure, if it would be refused.
	Refusing string `json:"refusing,omitempty"`
	// Unsaved says why a reboot would undo the last change, if it would.
	Unsaved string `json:"unsaved,omitempty"`
	// Pods have yet to go, and Left are not a drain's to evict.
	Pods []pod.Ref `json:"pods"`
	Left []PodNote `json:"left"`
	// Silent has the runtimes that do not answer, and so may have pods that are not listed.
	Silent []monitor.Source `json:"silent"`
}

// PodNote says why a pod is still on the node.
type PodNote struct {
	pod.Ref
	Why string `json:"why"`
}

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
	var order *DrainOrder
	by, event := caller.Name(), "lifted the drain"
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
	if verdict := a.nodeVerdict(pod.Pod{QoS: pod.BestEffort}); !verdict.Admit && !state.DryRun {
		state.Refusing = strings.TrimSpace(verdict.Message)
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
