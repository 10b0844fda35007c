package evictor

import (
	"time"

	"github.com/evictd/evictd/pod"
)

// Order is the body of POST /v1/evictions.
type Order struct {
	// Pod is NAME, NAMESPACE/NAME, or a UID or the start of one.
	Pod string `json:"pod"`
	// Grace defaults to the pod's own. Zero becomes a second.
	Grace *time.Duration `json:"gracePeriodNanoseconds,omitempty"`
	// Force kills at once, and asks no disruption budget.
	Force bool `json:"force,omitempty"`
	// Drain says that the order is part of a drain, and void once the node is open again.
	Drain bool `json:"drain,omitempty"`
}

// Receipt is the answer of POST /v1/evictions.
type Receipt struct {
	pod.Ref
	GraceSeconds float64 `json:"graceSeconds"`
	DryRun       bool    `json:"dryRun"`
}

// Departure is the answer of GET /v1/evictions/{uid}.
type Departure struct {
	// Gone means that the pod has no process, and has been cleared away.
	Gone bool `json:"gone"`
}
