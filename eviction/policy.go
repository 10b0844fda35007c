package eviction

import (
	"math"
	"time"
)

// Policy is the part of the settings that decisions depend on.
type Policy struct {
	// Thresholds holds at most one hard and one soft threshold per signal.
	Thresholds []Threshold
	// MaxPodGrace caps a pod's grace under a soft threshold. Negative defers to the pod.
	MaxPodGrace time.Duration
	// TransitionPeriod is how long a condition outlasts its cause.
	TransitionPeriod time.Duration
	// RecoveryPeriod, unless zero, clears a condition sooner once its signals have been far from
	// their thresholds for this long.
	RecoveryPeriod time.Duration `json:",omitzero"`
	// CollectBeforeCondition puts off DiskPressure while garbage is being collected, for a few seconds at most.
	CollectBeforeCondition bool `json:",omitzero"`
	// BesideKubelet fits the RecoveryPeriod to a node that a scheduler fills, and that a kubelet
	// closes by itself at each [Threshold.Backstop].
	BesideKubelet bool `json:",omitzero"`
	// IgnoreStorageLimits turns off eviction for a pod's own ephemeral-storage limit.
	IgnoreStorageLimits bool
	// ReclaimHooks are the signals for which the operator has a way to make room.
	ReclaimHooks []Signal
	// BeforeEvictionTimeout, unless zero, is how long a victim may be left to a hook before it is stopped.
	BeforeEvictionTimeout time.Duration `json:",omitzero"`
	// SingleProcessKill says which pods lose only one process when their own growth takes the node's memory or
	// disk: [OfEvictablePods] or [OfAllPods].
	SingleProcessKill string `json:",omitzero"`
	// DryRun says that evictions will not be carried out. A victim then counts as
	// relief on its way, so that nobody is chosen in its place.
	DryRun bool
}

// Threshold is met while its signal has less available than Value.
type Threshold struct {
	Signal Signal
	Value  Value
	// Soft thresholds trip only after being met for Grace, and give the victim
	// its grace. With no Grace they act as hard ones.
	Soft  bool
	Grace time.Duration
	// MinimumReclaim keeps a tripped threshold tripped until this much more is available.
	MinimumReclaim Value
	// YieldsTo sets the threshold aside while its filesystem is on the same
	// device as that of the named signal.
	YieldsTo Signal
	// Backstop is where something else, such as a kubelet, begins to evict. The time that the
	// agent takes to tell a leak from a burst ends there, and not at exhaustion.
	Backstop Value `json:",omitzero"`
	// Lead means that the threshold is there only to act before its Backstop. Until that is reached, a pod that
	// grows across it is watched first, like any other, unless it is a runaway.
	Lead bool `json:",omitempty"`
}

// Kind returns "hard" or "soft", as the threshold was set.
func (t Threshold) Kind() string {
	if t.Soft {
		return "soft"
	}
	return "hard"
}

func (t Threshold) hard() bool { return !t.Soft || t.Grace == 0 }

// Value is an amount in a signal's unit: a quantity, or a share of the capacity.
type Value struct {
	// Quantity is the amount or, beside a Fraction, its cap (zero for none).
	Quantity int64
	// Fraction is 0.1 for 10%. It is a float32 so as to round as the kubelet does.
	Fraction float32
	// Extra is added to the share, beyond any cap. It needs a Fraction.
	Extra int64 `json:",omitzero"`
}

// Of resolves the value against a capacity.
func (v Value) Of(capacity int64) int64 {
	if v.Fraction == 0 {
		return v.Quantity
	}
	share := int64(math.MaxInt64)
	if product := float64(capacity) * float64(v.Fraction); product < math.MaxInt64 {
		share = int64(product)
	}
	if v.Quantity > 0 {
		share = min(share, v.Quantity)
	}
	return sum(share, v.Extra)
}
