// Package container is what the runtimes of container hosts have in common: it follows
// a daemon's pods into the store and reads their labels.
package container

import (
	"context"
	"time"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/logtail"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

// Daemon is the part that differs between runtimes. The tracker gives each call but
// Watch a deadline.
type Daemon interface {
	// List returns the pods that run now, leaving out those that a kubelet owns. It is
	// never called twice at once.
	List(ctx context.Context) (Listing, error)
	// Watch calls changed whenever a List might differ, and once when it is connected. It
	// returns when the connection breaks or the context ends, and is then called again.
	Watch(ctx context.Context, changed func()) error
	// Stop stops a pod so that no restart policy brings it back, and returns when it has
	// stopped. Meanwhile the agent may kill it. One that has stopped or gone is no error.
	Stop(ctx context.Context, victim runtime.Victim) error
	// Remove removes a stopped pod with its layers and logs, and never a volume. One that
	// has gone is no error.
	Remove(ctx context.Context, victim runtime.Victim) error
}

// Listing is a daemon at one moment.
type Listing struct {
	Pods   []Found
	Layout runtime.Layout
	// Warnings say which containers will not be evicted, and why.
	Warnings []string
}

// Found is a running pod as its daemon describes it.
type Found struct {
	// ID is the daemon's. With Started it tells this run of the pod from any other.
	ID              string
	Started         time.Time
	Name, Namespace string
	// Labels has the annotations too.
	Labels map[string]string
	// Requests, Limits and Grace are the pod's own, which labels override.
	Requests, Limits pod.Resources
	Grace            time.Duration
	HostPorts        []pod.HostPort

	// Cgroups has the path of each running container's cgroup; see [CgroupOf].
	Cgroups []string
	// Directories are Kept here only if they outlast even the pod's removal.
	Directories []stats.Directory
	Logs        []logtail.Log
	Images      []string

	// AutoRemove means that the daemon removes the pod when it stops, as with --rm.
	AutoRemove bool
	// BuildStep and Paths are as in [runtime.Handle].
	BuildStep bool
	Paths     []string
	// Protected is for a pod that must not be evicted whatever its labels say.
	Protected bool
	// Recheck is as in [runtime.Entry].
	Recheck func() error
	// Supervised means that a restart policy or the daemon would bring it back.
	Supervised bool
	// Restarts means that it stays a pod while it has no process, since its daemon is about to start it again.
	Restarts bool
	// Startable means that its runtime can start it again after an eviction, and that no other manager would.
	Startable bool
	// Terminating means that somebody has asked the daemon to stop it.
	Terminating bool
}
