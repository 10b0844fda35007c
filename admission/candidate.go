package admission

import (
	"fmt"
	"slices"

	"github.com/evictd/evictd/pod"
)

// Candidate is a pod that asks to start, or to change its resources.
type Candidate struct {
	pod.Pod
	// Containers are in the order in which they start. With none, the pod is its own one
	// container, unless it is a Sandbox, whose containers are yet to come.
	Containers []Container `json:"containers,omitempty"`
	Sandbox    bool        `json:"sandbox,omitempty"`
	// Fixed means that whoever asks cannot change the pod, which therefore gets no defaults.
	Fixed bool `json:"fixed,omitempty"`
}

// Container is what one container declares.
type Container struct {
	Name     string        `json:"name"`
	Requests pod.Resources `json:"requests"`
	Limits   pod.Resources `json:"limits"`
	// Init means that it ends before the next one starts, as a sidecar does not.
	Init bool `json:"init,omitempty"`
}

func (c Container) describe() string {
	switch {
	case c.Name == "":
		return "the pod"
	case c.Init:
		return fmt.Sprintf("init container %.80q", c.Name)
	default:
		return fmt.Sprintf("container %.80q", c.Name)
	}
}

// itemized returns a copy whose Containers can be changed, and in which a plain pod is its own one container.
func (c Candidate) itemized() Candidate {
	if c.Containers = slices.Clone(c.Containers); len(c.Containers) == 0 && !c.Sandbox {
		c.Containers = []Container{{Requests: c.Requests, Limits: c.Limits}}
	}
	return c
}

// peak returns the most that the containers which run at one time declare between them.
func peak(containers []Container, declared func(Container) int64) (most int64) {
	var lasting int64
	for _, c := range containers {
		now := sum(lasting, declared(c))
		if most = max(most, now); !c.Init {
			lasting = now
		}
	}
	return most
}
