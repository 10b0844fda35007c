// Package runtime is what the agent knows of any runtime: its descriptor, the one interface that
// it implements, and the store in which it keeps its live pods.
package runtime

import (
	"context"
	"errors"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/gc"
	"github.com/evictd/evictd/pod"
)

// ErrNotSynced is the failure of a daemon that has yet to answer.
var ErrNotSynced = errors.New("it has not answered yet")

// Runtime lists, stops and removes pods. Measuring, freezing and killing are done for it, through
// the pods' cgroups. It keeps nothing about an eviction: the evictor stores that, and calls again
// after a failure or a restart.
type Runtime interface {
	// Run keeps the runtime's pods in the store until the context ends.
	Run(ctx context.Context)
	// Resync has the pods described anew, as the settings have changed.
	Resync()
	// Status must not block.
	Status() Status
	// Warnings says what an operator would not expect of the pods.
	Warnings() []string
	// Stop keeps the pod from being restarted and, with a grace, asks it to end. If the pod is
	// Budgeted and has a grace, an error is a denial. A pod that has gone is no error.
	Stop(ctx context.Context, victim Victim) error
	// Remove deletes what goes with a stopped pod, and never a volume.
	Remove(ctx context.Context, victim Victim) error
}

// Status is how a runtime is doing.
type Status struct {
	Err error
	// Pending means that its daemon has neither answered nor failed since the start, and Stale
	// that the store may lack some of its pods.
	Pending, Stale bool
	Layout         Layout
	// Misplaced says why the pods' files are not where the agent looks. It is ErrNotSynced until that is known.
	Misplaced error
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

// Parts is an open runtime. All but Runtime are optional.
type Parts struct {
	Runtime
	// Garbage is its dead containers and images, and Leftovers what its ended pods have left.
	Garbage   *gc.Source
	Leftovers Leftovers
	// Logs lists the log files that may be trimmed.
	Logs LogLister
	// Gate is asked by its daemon before a pod starts.
	Gate Gate
	// Replaces reports whether a new pod takes the place of one of its name, and so is no new load. That of a
	// service does so however long ago its predecessor ran. It must not block.
	Replaces func(candidate pod.Ref, service bool) bool
	// Observe is shown each decision before it is acted on, and must not block.
	Observe func(Observation)
	// Hear is told what befalls the node's pods, and must not block.
	Hear func(News)
	// KeepDown kills whatever starts again in a killed pod, until nothing can.
	KeepDown func(ctx context.Context, victim Victim)
}

// Gate puts a daemon's new pods through admission.
type Gate interface {
	Name() string
	Run(ctx context.Context)
	// Check says why the daemon does not ask the gate, if it does not.
	Check() error
}

// Leftovers lists the ended pods that [Runtime.Remove] has yet to clear away, oldest first.
type Leftovers interface {
	// HasLeftovers must not block.
	HasLeftovers() bool
	Leftovers() []pod.Ref
}

// Observation is a decision, with the state of the node.
type Observation struct {
	eviction.Decision
	// Until the agent is Ready, a condition that is not True may merely be unread.
	Ready, Cordoned, DryRun bool
}

// Descriptor is all that the rest of the program knows of a kind of runtime.
type Descriptor struct {
	// Name is what --runtime takes, and what the runtime's pods carry.
	Name string
	// Precedence decides whose pod a cgroup is when two runtimes list it. The higher wins.
	Precedence int
	// Containers means that its pods are containers, whose daemon needs a reserve of disk to
	// stop them. Images means that it has an image store, which is imagefs.
	Containers, Images bool
	// Orchestrated means that a control plane applies limits and quotas to its pods, and does
	// the periodic garbage collection.
	Orchestrated bool
	// Advice is how its users change a pod's place in the ranking.
	Advice Advice
	// Scratch means that its pods write to the agent's state directory.
	Scratch bool
	// Clients has the start of the path of each library that its Stop runs. The agent keeps those in memory.
	Clients []string
	// Endpoints, if set, gives one instance for each. One that is down leaves the others working.
	Endpoints func(*Settings) []string
	// Open must succeed while the daemon is down.
	Open func(ctx context.Context, env Env) (Parts, error)
}

// Advice has a format for each setting of a pod. Request takes a resource and a number of
// mebibytes, and Priority a number.
type Advice struct{ Request, Priority, Protection string }
