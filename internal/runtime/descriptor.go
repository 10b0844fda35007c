package runtime

import "context"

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
	// Endpoints, if set, gives one instance for each. One that is down leaves the others working.
	Endpoints func(*Settings) []string
	// Open must succeed while the daemon is down.
	Open func(ctx context.Context, env Env) (Parts, error)
}

// Advice has a format for each setting of a pod. Request takes a resource and a number of
// mebibytes, and Priority a number.
type Advice struct{ Request, Priority, Protection string }
