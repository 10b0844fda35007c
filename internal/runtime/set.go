package runtime

import (
	"context"
	"fmt"
	"slices"

	"github.com/evictd/evictd/stats"
)

// Instance is one runtime at one endpoint.
type Instance struct {
	Descriptor
	Parts
	// Label is the runtime's name, with a number if it is not the first of its kind.
	Label    string
	Endpoint string
}

// Set is the open runtimes, in the order in which they were named. The parts of the agent that a
// runtime calls are given the set while it is empty, and it is filled before any of them runs.
type Set struct{ All []*Instance }

// Open opens each runtime at each of its endpoints.
func (s *Set) Open(ctx context.Context, descriptors []Descriptor, env Env) (err error) {
	env.Orchestrated = slices.ContainsFunc(descriptors, func(d Descriptor) bool { return d.Orchestrated })
	for _, descriptor := range descriptors {
		endpoints := []string{""}
		if descriptor.Endpoints != nil {
			endpoints = descriptor.Endpoints(env.Settings())
		}
		for i, endpoint := range endpoints {
			env.Instance = &Instance{Descriptor: descriptor, Label: descriptor.Name, Endpoint: endpoint}
			if i > 0 {
				env.Instance.Label += fmt.Sprint("-", i+1)
			}
			if env.Instance.Parts, err = descriptor.Open(ctx, env); err != nil {
				return fmt.Errorf("--runtime=%s: %w", descriptor.Name, err)
			}
			s.All = append(s.All, env.Instance)
		}
	}
	return nil
}

// First returns the first instance that passes the test, or nil.
func (s *Set) First(passes func(*Instance) bool) *Instance {
	if i := slices.IndexFunc(s.All, passes); i >= 0 {
		return s.All[i]
	}
	return nil
}

// Pending reports whether any daemon has neither answered nor failed since the start.
func (s *Set) Pending() bool {
	return s.First(func(i *Instance) bool { return i.Status().Pending }) != nil
}

// Misplaced returns the first instance's [Status.Misplaced] that is set.
func (s *Set) Misplaced() error {
	for _, instance := range s.All {
		if err := instance.Status().Misplaced; err != nil {
			return err
		}
	}
	return nil
}

// Sources returns the health of each instance and gate.
func (s *Set) Sources() (sources []stats.Source) {
	for _, instance := range s.All {
		sources = append(sources, stats.Source{Name: "runtime/" + instance.Label, Err: instance.Status().Err})
		if gate := instance.Gate; gate != nil {
			sources = append(sources, stats.Source{Name: "runtime/" + gate.Name(), Err: gate.Check()})
		}
	}
	return sources
}
