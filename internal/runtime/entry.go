package runtime

import (
	"reflect"
	"slices"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/sys/logtail"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

// Entry is a live pod.
type Entry struct {
	Pod     pod.Pod
	Target  stats.Target
	Started time.Time
	Handle  Handle
	// Instance is set by [Env.Put].
	Instance *Instance
	// User is who started the pod, if it counts against their quota and is theirs to evict.
	User *uint32
	// Supervised means that something would restart the pod unless told first.
	Supervised bool
	// RestartsInPlace means that its daemon starts it again, on this node, whenever its first process ends.
	RestartsInPlace bool
	// Pausable means that the pod may be paused until others have made room.
	Pausable bool
	// Recheck, if set, is called before the pod is stopped, and an error forbids that.
	Recheck func() error
	// Logs are where the pod's containers write their output.
	Logs []logtail.Log
	// Images has the IDs of the images that the pod runs.
	Images []string
}

// Same reports whether putting one entry in place of the other would change nothing.
func (e Entry) Same(o Entry) bool {
	return reflect.DeepEqual(e.Pod, o.Pod) && reflect.DeepEqual(e.Handle, o.Handle) && e.Supervised == o.Supervised && e.Pausable == o.Pausable &&
		e.RestartsInPlace == o.RestartsInPlace && slices.Equal(e.Target.Cgroups, o.Target.Cgroups) && slices.Equal(e.Target.Directories, o.Target.Directories) &&
		slices.Equal(e.Logs, o.Logs) && slices.Equal(e.Images, o.Images)
}

// Immunity says why a pod that is not evictable is not.
func (e Entry) Immunity() string {
	switch {
	case e.Pod.Static:
		return "it is a static pod"
	case e.Pod.Critical():
		return "it is critical"
	default:
		return "it is protected"
	}
}

// PodsOf returns the pod of each entry.
func PodsOf(entries []Entry) []pod.Pod {
	pods := make([]pod.Pod, len(entries))
	for i, entry := range entries {
		pods[i] = entry.Pod
	}
	return pods
}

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
	// Restart means that a rule has the pod started again once the pressure is over.
	Restart bool `json:"restart,omitempty"`
	// BuildStep means that the pod is a step of BuildKit, which the daemon does not know as a container.
	BuildStep bool `json:"buildStep,omitempty"`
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
