package runtime

import (
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

// Handle is what a runtime needs to find a pod again once it has left the store. It is stored
// with the pod's eviction.
type Handle struct {
	// ID is the daemon's. With Started it tells this run of the pod from any other.
	ID      string    `json:"id,omitempty"`
	Started time.Time `json:"started,omitzero"`
	// Disposable means that the pod may be removed with its data, and AutoRemove that its daemon
	// does so by itself.
	Disposable bool `json:"disposable,omitempty"`
	AutoRemove bool `json:"autoRemove,omitempty"`
	// Paths are those that the daemon deletes in its own time, after the pod has ended.
	Paths []string `json:"paths,omitempty"`
}

// Victim is what a runtime is told of an eviction.
type Victim struct {
	Pod pod.Ref
	Handle
	// Grace is zero for a pod that has been killed or is about to be. In the latter case it is
	// frozen, and is killed when Stop returns or after two seconds.
	Grace time.Duration
	// Signal and Message say why.
	Signal  eviction.Signal
	Message string
	// Disrupted means that the pod's end is not its own fault.
	Disrupted bool
	// NotBefore puts off the deletion of a rejected pod.
	NotBefore stats.Instant
	// Stopped means that the pod has no process, so that no kill waits for the call.
	Stopped bool
	// Acknowledged means that the daemon took an earlier Stop, or may have.
	Acknowledged bool
	// Annotate adds a sentence to the record of the eviction.
	Annotate func(sentence string)
}

// AcknowledgedError is the failure of a Stop after the daemon took it.
type AcknowledgedError struct{ Err error }

func (e AcknowledgedError) Error() string { return e.Err.Error() }
func (e AcknowledgedError) Unwrap() error { return e.Err }
