package runtime

import (
	"reflect"
	"slices"
	"time"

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
	// Recheck, if set, is called before the pod is stopped, and an error forbids that.
	Recheck func() error
	// Logs are where the pod's containers write their output.
	Logs []logtail.Log
	// Images has the IDs of the images that the pod runs.
	Images []string
}

// Same reports whether putting one entry in place of the other would change nothing.
func (e Entry) Same(o Entry) bool {
	return reflect.DeepEqual(e.Pod, o.Pod) && reflect.DeepEqual(e.Handle, o.Handle) && e.Supervised == o.Supervised &&
		slices.Equal(e.Target.Cgroups, o.Target.Cgroups) && slices.Equal(e.Target.Directories, o.Target.Directories) &&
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
