package evictor

import (
	"context"
	"time"

	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/wait"
	"github.com/evictd/evictd/stats"
)

// Phase is how far an eviction has got.
type Phase string

// The phases, in order. Each but the first may be attempted any number of times.
const (
	// BeforeEviction leaves the pod to the operator's hook. The core decides when that is over.
	BeforeEviction Phase = "before-eviction"
	// Asking awaits the answer of the pod's disruption budget.
	Asking Phase = "asking"
	// Terminating gives the pod its grace. The core decides when that is over.
	Terminating Phase = "terminating"
	// Killing tells the pod's runtime, and sends SIGKILL.
	Killing Phase = "killing"
	// Confirming has the runtime confirm the stop, so that the pod stays down.
	Confirming Phase = "confirming"
	// Removing deletes what goes with the pod.
	Removing Phase = "removing"
	Done     Phase = "done"
)

// stopped reports whether the phase comes after the end of the pod's processes.
func (p Phase) stopped() bool { return p == Confirming || p == Removing || p == Done }

// Eviction is the stored record of one eviction, or of the deletion of a rejected pod.
type Eviction struct {
	journal.Record
	Phase Phase `json:"phase"`
	// Runtime and Endpoint name the instance that Handle belongs to. They are empty until the pod
	// has been seen in the store.
	Runtime  string         `json:"runtime,omitempty"`
	Endpoint string         `json:"endpoint,omitempty"`
	Handle   runtime.Handle `json:"handle,omitzero"`
	// Killed means that the runtime has been told, or is to be, that the pod gets no grace.
	Killed bool `json:"killed,omitempty"`
	// Disrupted, NotBefore and Acknowledged are as in [runtime.Victim].
	Disrupted    bool          `json:"disrupted,omitempty"`
	NotBefore    stats.Instant `json:"notBefore,omitempty"`
	Acknowledged bool          `json:"acknowledged,omitempty"`
	// Unreachable means that the runtime's daemon was down at the decision, or has failed a Stop.
	Unreachable bool `json:"unreachable,omitempty"`
	// Error is that of the last attempt.
	Error string `json:"error,omitempty"`
	// Finished means that the core has stopped waiting for the eviction, and the history has it.
	Finished bool `json:"finished,omitempty"`
}

// record is an eviction in this process. The evictor's mutex guards it.
type record struct {
	Eviction
	// seen means that the pod has been in the store, so that it has ended if it no longer is.
	seen bool
	// directories are on the disks that get space back. They are not known after a restart.
	directories []string
	// grace is what the pod is given in the present phase.
	grace time.Duration
	// confirmed means that the runtime has answered a Stop in this phase or the one before.
	confirmed bool
	// cancel ends the worker, and is nil while the record needs a new one.
	cancel   context.CancelFunc
	executor executor
	// idle means that the worker is done, and the core is not.
	idle bool
	// retry cuts a worker's backoff short.
	retry wait.Signal
	// asked means that the core awaits the answer of a budget.
	asked bool
	// announced is set once nothing can deny the eviction, and denial if something did.
	announced bool
	denial    error
}

// adopt takes from a listed pod what is needed once it has left the store.
func (r *record) adopt(entry runtime.Entry) {
	r.Runtime, r.Endpoint, r.Handle, r.seen = entry.Instance.Name, entry.Instance.Endpoint, entry.Handle, true
	r.directories = nil
	for _, directory := range entry.Target.Directories {
		// A layer that stays may have had deleted files in it.
		if !directory.Apart && (!directory.Kept || directory.Kind == stats.KindLayer) {
			r.directories = append(r.directories, directory.Path)
		}
	}
}

func (r *record) enter(phase Phase) { r.Phase, r.Error = phase, "" }

// keptDown reports whether the pod must not run again.
func (r *record) keptDown() bool { return r.Killed && r.Phase.stopped() && !r.DryRun }

// expired reports whether the pod's runtime has had long enough to stop and remove it.
func (e Eviction) expired() bool {
	return time.Since(e.Time).Seconds() > e.GraceSeconds+retryTimeout.Seconds()
}

func (e Eviction) belongsTo(i *runtime.Instance) bool {
	return i.Name == e.Runtime && i.Endpoint == e.Endpoint
}
