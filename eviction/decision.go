package eviction

import (
	"time"

	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

// Decision is what one Step concluded, and why.
type Decision struct {
	Conditions []Condition
	// LeftToKubelet has the conditions that are True, but should no longer keep pods off the node.
	LeftToKubelet []ConditionType `json:",omitempty"`
	Thresholds    []ThresholdStatus
	// Actions are to be started in order.
	Actions []Action
	// Finished lists the evictions that came to an end. Rates measured before
	// then describe a pod that is gone, and should be dropped.
	Finished []Finished
	// OverLimit lists the pods that are over a storage limit but may not be evicted.
	OverLimit []Excess
	// Measure lists the per-pod figures that coming Steps will need.
	Measure []Measurement
	// Filling has the device of each filesystem that is heading for a threshold, or past one.
	Filling []uint64
	// Next is the longest that the next Step may wait.
	Next time.Duration
	// Calm means that the node is healthy and nothing is under way; see [StillCalm].
	Calm bool
}

// ThresholdStatus is where one threshold stands.
type ThresholdStatus struct {
	Threshold Threshold
	// Value is the amount available below which the threshold is met.
	Value int64
	// Target is Value plus minimum reclaim, which a tripped threshold must get back to.
	Target int64
	// Known is false when the signal has no current reading. Met and Tripped are
	// then as they last were.
	Known bool
	Met   bool
	// Tripped means met for at least the threshold's grace.
	Tripped  bool
	MetSince stats.Instant
	// Reason says what is being done about a tripped threshold.
	Reason *Reason
}

// ActionKind says what to do.
type ActionKind string

// The actions.
const (
	// Evict begins an eviction: at once, or by a request to stop if Grace is set.
	Evict ActionKind = "evict"
	// Stop carries on with an eviction that has begun, in the same two ways.
	Stop ActionKind = "stop"
	// KillProcess kills the pod's largest process, if that holds Target, or for a disk the worker that writes.
	// With a Grace, SIGTERM may come first. A pod that is frozen is thawed by the kill, and stays frozen if that is declined.
	KillProcess ActionKind = "kill-process"
	// Reclaim removes garbage until Signal has Target available.
	Reclaim ActionKind = "reclaim"
	// RunHook runs the operator's reclaim hook for Signal, with the same Target.
	RunHook ActionKind = "run-hook"
	// Delete deletes a pod that admission rejected, once Grace has passed.
	Delete ActionKind = "delete"
	Freeze ActionKind = "freeze"
	Thaw   ActionKind = "thaw"
)

// Action is one thing to do.
type Action struct {
	Kind   ActionKind
	Pod    pod.Ref
	Signal Signal
	Grace  time.Duration
	// Ask means that the pod's manager may refuse, and that its answer is awaited.
	Ask bool
	// Hook is news of the before-eviction hook. With HookRunning the pod is not to be stopped yet: the hook is
	// to run, unless it does already, and a later Stop ends it.
	Hook   HookStatus `json:",omitempty"`
	Target int64
	// Why is a sentence for people.
	Why string
	// Reason has the figures behind an Evict, or a Stop by which a threshold takes over a request.
	Reason *Reason
}

// Finished is the end of an eviction.
type Finished struct {
	Pod pod.Ref
	// Freed is how far the signal rose from its lowest point, or on a disk what of that was the pod's. It is nil if
	// unknown, and may then come later, in [State.Settled].
	Freed *int64
	// Survived means that the pod still had processes at the deadline.
	Survived bool
	// Refused means that the pod's manager did not allow the eviction, which never began.
	Refused bool
}

// Excess is a pod over one of its storage limits.
type Excess struct {
	Pod pod.Ref
	// Message says which limit, in the kubelet's words.
	Message string
}

// Measurement asks that the pods' use of a resource be kept up to date.
type Measurement struct {
	Resource Resource
	// UID narrows the request to one pod.
	UID string
	// MaxAge is the age at which to measure again. Zero means that a decision waits.
	MaxAge time.Duration
}

// Reason holds the figures behind a choice. Amounts are in the unit of the
// signal's resource; for memory.stall, Threshold and Available are in 0.01%.
type Reason struct {
	Signal Signal `json:"signal"`
	Soft   bool   `json:"soft"`
	// Mount is where the starved filesystem is mounted.
	Mount     string `json:"mount,omitempty"`
	Threshold int64  `json:"threshold"`
	Available int64  `json:"available"`
	// Shortfall is what is missing to reach the threshold plus minimum reclaim.
	Shortfall int64 `json:"shortfall"`
	// Decline is the long-run rate of all growth that has lasted. A burst is no part of it.
	Decline int64 `json:"declinePerSecond"`
	// Need is what relief has to cover: the shortfall, and lasting growth for ten minutes, or an
	// hour on a disk.
	Need int64 `json:"need"`
	// Unowned is what is in use by no pod, or nil while a pod's usage is unknown.
	Unowned *int64 `json:"unowned"`
	// UnownedGained is the net amount by which that has grown lately, and in what time.
	UnownedGained     int64         `json:"unownedGained,omitempty"`
	UnownedGainedOver time.Duration `json:"unownedGainedOverNanoseconds,omitempty"`
	// Causes are those of a choice that is made, the largest first.
	Causes []Cause `json:"causes,omitempty"`
	// Nobody means that the choice is made, and is to evict nobody.
	Nobody bool `json:"nobody,omitempty"`
	// Code is the verdict for programs, and Verdict for people. Older records have no code.
	Code    Code   `json:"code,omitempty"`
	Verdict string `json:"verdict"`
	// Hook is left to whoever keeps the record of an eviction, for the last [Action.Hook].
	Hook HookStatus `json:"hook,omitempty"`
	// Ranking has every pod, in the order in which they would go.
	Ranking []Rank `json:"ranking"`
	// Omitted counts the pods that a record leaves out of Ranking.
	Omitted int `json:"omitted,omitempty"`
}

// Rank is one pod's place in a ranking.
type Rank struct {
	pod.Ref
	Priority int32 `json:"priority"`
	Request  int64 `json:"request"`
	// Usage is nil when unknown.
	Usage       *int64           `json:"usage"`
	UsageByKind map[string]int64 `json:"usageByKind,omitempty"`
	// Gained is the net amount by which the pod has grown lately, and GainedOver in what time.
	Gained     int64         `json:"gained,omitempty"`
	GainedOver time.Duration `json:"gainedOverNanoseconds,omitempty"`
	// Growth is the long-run rate of that, once it has lasted.
	Growth int64 `json:"growthPerSecond"`
	// Relief is what evicting the pod frees. Against a stall, what it keeps losing to reclaim counts too.
	Relief int64 `json:"relief"`
	Fate   Fate  `json:"fate"`
}

// Fate says why a pod was taken or passed over.
type Fate string

// The fates.
const (
	FateVictim      Fate = "victim"
	FateNext        Fate = "needed too, if the next look agrees"
	FateSpared      Fate = "spared: the others cover the need"
	FateNotReached  Fate = "not reached: pods ahead of it cover the need"
	FateNoHelp      Fate = "evicting it would not end the pressure"
	FateUndecided   Fate = "no decision yet"
	FateUnknown     Fate = "usage unknown"
	FateProtected   Fate = "critical or protected"
	FateRefused     Fate = "its disruption budget has just refused"
	FateSurvived    Fate = "it has just outlived a kill, and is judged again later"
	FateNotTheCause Fate = "spared: another pod's growth is the cause"
	FateLeaving     Fate = "already being stopped"
)
