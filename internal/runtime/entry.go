package runtime

import (
	"context"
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
	Manager Manager
	// User is who started a local pod.
	User uint32
	// Supervised means that something would restart the pod unless told first.
	Supervised bool
	// Recheck, if set, is called before the pod is stopped, and an error forbids that.
	Recheck func() error
	// Logs are where the pod's containers write their output.
	Logs []logtail.Log
	// Images has the IDs of the images that the pod runs.
	Images []string
}

// Same reports whether putting one entry in place of the other would change nothing.
func (e Entry) Same(o Entry) bool {
	return reflect.DeepEqual(e.Pod, o.Pod) && e.Supervised == o.Supervised &&
		slices.Equal(e.Target.Cgroups, o.Target.Cgroups) && slices.Equal(e.Target.Directories, o.Target.Directories) &&
		slices.Equal(e.Logs, o.Logs) && slices.Equal(e.Images, o.Images)
}

// Manager is the runtime's part in an eviction. The killing is the agent's.
type Manager interface {
	// Dismiss sees to it that the pod is not restarted, and with a grace asks it to end.
	// It may be called again for the same pod, with less grace. If the pod is Budgeted and
	// has a grace, an error is a refusal, and the pod is left alone.
	Dismiss(ctx context.Context, dismissal Dismissal) error
	// Remove deletes what goes with a pod that has no process left.
	Remove(ctx context.Context, uid string) error
}

// Dismissal is what a pod's manager is told of an eviction.
type Dismissal struct {
	UID string
	// Grace is zero if the pod is about to be killed. It is then frozen for the first two
	// seconds of the call, and killed when they are over or the call returns.
	Grace time.Duration
	// Signal and Message say why.
	Signal  eviction.Signal
	Message string
	// Note adds a sentence to the record of the eviction.
	Note func(sentence string)
}

// Layout is where a runtime keeps things. What it does not know or have is empty.
type Layout struct {
	// Root is the runtime's choice of nodefs.
	Root string
	// Images and Containers are directories on imagefs and on containerfs.
	Images, Containers string
	// PodsCgroup is the common parent of the runtime's pods, if they all have one.
	PodsCgroup string
}
