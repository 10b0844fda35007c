package buildkit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/container"
	"github.com/evictd/evictd/internal/sys/wait"
)

const (
	// releaseTimeout is how long BuildKit has to delete a failed step's snapshot. On the containerd store that
	// waits for containerd's garbage collector, which took under a second.
	releaseTimeout = 10 * time.Second
	pollInterval   = 20 * time.Millisecond
)

// executor is the [container.Daemon] of BuildKit's steps.
type executor struct {
	// states is runc's directory. bundles holds the path of BuildKit's.
	states   string
	bundles  atomic.Value
	cgroupOf func(pid int, id string) (string, error)
	// started is sent when there is a new step.
	started wait.Signal

	mu sync.Mutex
	// steps is keyed by ID, and List alone replaces it.
	steps map[string]*step
}

func (x *executor) Watch(ctx context.Context, changed func()) error {
	return container.WatchStates(ctx, x.states, changed)
}

func (x *executor) List(context.Context) (listing container.Listing, err error) {
	ids, err := container.StateIDs(x.states)
	if err != nil {
		return listing, err
	}
	steps := map[string]*step{}
	for _, id := range ids {
		s := x.step(id)
		if s == nil || !s.current() {
			if s, err = x.load(id); err != nil && !errors.Is(err, fs.ErrNotExist) {
				listing.Warnings = append(listing.Warnings, fmt.Sprintf("a step of a build will not be evicted: %v", err))
			}
		}
		if s != nil {
			steps[id] = s
		}
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	for id, s := range steps {
		if known := x.steps[id]; known != nil {
			s.tag, s.asked = known.tag, known.asked // It may have been loaded again.
		} else {
			x.started.Send()
		}
	}
	x.steps = steps
	unchargeShared(steps)
	for _, s := range steps {
		listing.Pods = append(listing.Pods, s.describe())
	}
	return listing, nil
}

func (x *executor) step(id string) *step {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.steps[id]
}

// Stop kills the step's first process whatever the grace, and before any other. BuildKit takes an exit status of 0
// for success and caches the result. A step could give it on SIGTERM, or after the death of a child, with its work
// half done.
func (x *executor) Stop(_ context.Context, victim runtime.Victim) error {
	s := x.step(victim.ID)
	if s == nil {
		return nil
	}
	first, err := os.FindProcess(s.pid) // A pidfd, so the check below holds.
	if err != nil {
		return err
	}
	defer func() { _ = first.Release() }()
	if cgroup, _ := x.cgroupOf(s.pid, s.found.ID); cgroup == "" {
		return nil // It has ended.
	}
	if err := first.Kill(); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return fmt.Errorf("kill %s: %w", victim.Pod, err)
	}
	return nil
}

// Remove waits for BuildKit to delete the snapshot, so that no other pod is evicted for space that is coming back.
func (*executor) Remove(ctx context.Context, victim runtime.Victim) error {
	waiting, cancel := context.WithTimeout(ctx, releaseTimeout)
	defer cancel()
	err := wait.Poll(waiting, pollInterval, func() bool {
		return !slices.ContainsFunc(victim.Paths, func(path string) bool { _, err := os.Lstat(path); return err == nil })
	})
	if err != nil && ctx.Err() == nil {
		victim.Annotate("BuildKit has not deleted its snapshot. ")
	}
	return ctx.Err()
}
