package agent

import (
	"context"
	"fmt"
	"slices"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/container"
	"github.com/evictd/evictd/internal/runtime/cri"
	"github.com/evictd/evictd/internal/runtime/docker"
	"github.com/evictd/evictd/internal/runtime/kube"
	"github.com/evictd/evictd/internal/runtime/runc"
)

// follower is a runtime that follows a daemon's pods into the store.
type follower struct {
	// name is the runtime's, with a number if it is not the first of its kind.
	name string
	following
}

type following interface {
	Run(ctx context.Context)
	// Resync has it look again, as is due when the settings have changed.
	Resync()
	// Answered reports whether the daemon has been asked for its pods, with any result.
	Answered() bool
	Check() error
	Warnings() []string
	Layout() runtime.Layout
}

// connectRuntimes makes the followers. No daemon need be up yet.
func (a *agent) connectRuntimes(ctx context.Context) error {
	connectors := map[string]func(context.Context) error{
		cri.Name:    a.connectCRI,
		docker.Name: a.connectDocker,
		kube.Name:   a.connectKubernetes,
		runc.Name:   a.connectRunc,
	}
	for _, runtime := range a.Settings.Runtimes {
		if connect := connectors[runtime]; connect != nil {
			if err := connect(ctx); err != nil {
				return fmt.Errorf("--runtime=%s: %w", runtime, err)
			}
		}
	}
	return nil
}

// follow adds a follower, and returns the name that it has among the sources.
func (a *agent) follow(runtime string, f following) string {
	name := runtime
	for n := 2; slices.ContainsFunc(a.followers, func(other follower) bool { return other.name == name }); n++ {
		name = fmt.Sprintf("%s-%d", runtime, n)
	}
	a.followers = append(a.followers, follower{name, f})
	return name
}

// track follows a container daemon.
func (a *agent) track(runtime string, daemon container.Daemon) (name string, tracker *container.Tracker) {
	tracker = container.NewTracker(container.Config{
		Runtime: runtime, Daemon: daemon, Hierarchy: a.hierarchy, Pods: a.roster, Disposable: a.disposable, Moved: a.place,
	})
	return a.follow(runtime, tracker), tracker
}

// awaitsFollower reports whether a daemon has neither answered nor failed since the start.
func (a *agent) awaitsFollower() bool {
	return slices.ContainsFunc(a.followers, func(f follower) bool { return !f.Answered() })
}

// followerFailing reports whether the store may lack pods that run.
func (a *agent) followerFailing() bool {
	return slices.ContainsFunc(a.followers, func(f follower) bool { return f.Check() != nil })
}

func (a *agent) disposable() container.Patterns { return a.current.Load().settings.Disposable }
