package eviction

import (
	"slices"
	"time"

	"github.com/evictd/evictd/stats"
)

// HookStatus says how far the before-eviction hook has got with a victim.
type HookStatus string

// The statuses. All but the first are final.
const (
	HookRunning   HookStatus = "running"
	HookSucceeded HookStatus = "succeeded"
	HookFailed    HookStatus = "failed"
	HookTimedOut  HookStatus = "timed-out"
	HookCutShort  HookStatus = "cut-short"
	HookSkipped   HookStatus = "skipped"
)

var hookVerbs = map[HookStatus]string{
	HookSucceeded: "ran", HookFailed: "failed", HookTimedOut: "timed out", HookCutShort: "was cut short", HookSkipped: "was skipped",
}

// hookWait is a victim's wait for the before-eviction hook. Its grace, if it has one, comes afterwards.
type hookWait struct {
	Deadline stats.Instant `json:"deadline"`
	Bounds   []hookBound   `json:"bounds,omitempty"`
	FrozenAt stats.Instant `json:"frozenAt,omitempty"`
	// Result is the hook's own, once that has been heard.
	Result       HookStatus `json:"result,omitempty"`
	FreezeFailed bool       `json:"freezeFailed,omitempty"`
}

func (v *victim) inHook() bool { return v.Hook.Deadline != 0 && v.inGrace() }

// beginHook has a new victim wait for the hook if the node can afford that. earlier is the eviction that v takes
// over, if any. It returns the status and the sentence for the record.
func (p *pass) beginHook(v, earlier *victim, signal Signal) (status HookStatus, sentence string) {
	wait, denied := hookWait{Deadline: p.Now.Add(p.policy.BeforeEvictionTimeout).Add(reactionTime)}, HookSkipped
	switch {
	case earlier != nil && !earlier.inHook(), earlier == nil && (p.policy.BeforeEvictionTimeout <= 0 || p.policy.DryRun):
		return "", ""
	case earlier != nil && earlier.Grace == 0:
		return HookCutShort, p.describeHook(earlier.Hook, HookCutShort, string(signal)+" could not wait")
	case earlier != nil:
		wait, denied = earlier.Hook, HookCutShort
	case v.Asking: // A hook must not drain a pod that its budget then keeps, and a yes already stops the pod.
		return denied, p.describeHook(wait, denied, "the eviction went through the pod's disruption budget")
	case v.ByHand && v.Grace == 0:
		return denied, p.describeHook(wait, denied, "the pod was to be killed at once")
	}

	var why string
	if wait.Bounds, why = p.hookBounds(); why != "" {
		return denied, p.describeHook(wait, denied, why)
	}
	freeze, why := p.checkHookBounds(v.Pod.UID, wait)
	if why != "" {
		return denied, p.describeHook(wait, denied, why)
	}
	// A pod may not go further beyond its own limit, nor add to what would stay after it.
	overLimit := signal.row().recordOnly && !v.ByHand
	if v.Hook = wait; freeze || overLimit || v.Kept > 0 || p.isFrozen(v.Pod.UID) {
		p.freezeForHook(v, signal)
	}
	return HookRunning, ""
}

// followHook lets the hook go on, freezes the victim for it, or carries on with the eviction.
func (p *pass) followHook(v *victim) {
	v.Began = p.Now
	freeze, why := p.checkHookBounds(v.Pod.UID, v.Hook)
	status := HookCutShort
	switch {
	case v.Hook.Result != "":
		status, why = v.Hook.Result, ""
	case !v.Issued:
		why = "the agent was restarted"
	case v.Hook.FreezeFailed:
		why = "the pod could not be frozen"
	case p.Now >= v.Hook.Deadline:
		status, why = HookTimedOut, ""
	case why == "":
		if freeze {
			p.freezeForHook(v, v.Watch)
		}
		return
	}
	p.act(Action{Kind: Stop, Pod: v.Pod, Grace: v.Grace, Hook: status, Why: p.describeHook(v.Hook, status, why)})
	// What the hook took and gave back is not the victim's.
	v.Lowest, v.Freed = initialLowest(v.Watch.latest(&p.Summary)), 0
	if v.Hook, v.Issued = (hookWait{}), true; v.Grace == 0 {
		v.Progress = p.Now
	}
}

// freezeForHook is not bound by longestFreeze, since the pod goes in any case. Its stop thaws it.
func (p *pass) freezeForHook(v *victim, signal Signal) {
	if v.Hook.FrozenAt == 0 {
		v.Hook.FrozenAt = p.Now
		p.act(Action{Kind: Freeze, Pod: v.Pod, Signal: signal, Why: "it may grow no further while the before-eviction hook runs"})
	}
}

func (p *pass) noteHookOutcome(outcome Outcome) {
	i := slices.IndexFunc(p.state.Victims, func(v victim) bool { return v.Pod.UID == outcome.UID && v.inHook() })
	switch {
	case i < 0:
	case outcome.Kind == FreezeFailed:
		p.state.Victims[i].Hook.FreezeFailed, p.state.Victims[i].Hook.FrozenAt = true, 0
	default:
		p.state.Victims[i].Hook.Result = outcome.Hook
	}
}

func (p *pass) describeHook(wait hookWait, status HookStatus, why string) string {
	text := "The before-eviction hook " + hookVerbs[status]
	if why != "" {
		text += ", as " + why
	}
	if wait.FrozenAt != 0 {
		text += ". The pod was frozen for the last " + p.Now.Sub(wait.FrozenAt).Round(time.Millisecond).String() + " of it"
	}
	return text + ". "
}
