package docker

import (
	"context"
	"net"
	"slices"
	"sync"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/buildkit"
	"github.com/evictd/evictd/internal/runtime/container"
)

// engine is the [runtime.Runtime] of a daemon's containers and of its builds' steps. They are followed apart, so
// that finding a step waits for no daemon.
type engine struct {
	containers *container.Tracker
	steps      *buildkit.Runtime
	restarter  *restarter
}

func newEngine(env runtime.Env, d *daemon) *engine {
	steps := buildkit.New(env, func(ctx context.Context) (net.Conn, error) { return d.api.DialHijack(ctx, "/grpc", "h2c", nil) })
	return &engine{steps: steps, restarter: d.restarter, containers: container.NewTracker(env, locating{d, steps})}
}

// locating passes the data root from each list to the steps.
type locating struct {
	*daemon
	steps *buildkit.Runtime
}

func (l locating) List(ctx context.Context) (container.Listing, error) {
	listing, err := l.daemon.List(ctx)
	if err == nil {
		l.steps.SetDataRoot(listing.Layout.Root)
	}
	return listing, err
}

func (e *engine) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { e.steps.Run(ctx) })
	running.Go(func() { e.restarter.run(ctx) })
	e.containers.Run(ctx)
	running.Wait()
}

func (e *engine) Resync() {
	e.containers.Resync()
	e.steps.Resync()
	e.restarter.resync()
}

// Status leaves a failure to follow the steps to Warnings, since the containers are known without them.
func (e *engine) Status() runtime.Status {
	status := e.containers.Status()
	if status.Err == nil && e.steps.Status().Pending {
		status.Err, status.Pending, status.Stale = runtime.ErrNotSynced, true, true
	}
	return status
}

func (e *engine) Warnings() []string {
	warnings := slices.Concat(e.containers.Warnings(), e.steps.Warnings(), e.restarter.warnings())
	if status := e.steps.Status(); status.Err != nil && !status.Pending {
		warnings = append(warnings, "the steps of builds are seen late, or not at all: "+status.Err.Error())
	}
	return warnings
}

func (e *engine) Stop(ctx context.Context, victim runtime.Victim) error {
	return e.ownerOf(victim).Stop(ctx, victim)
}

func (e *engine) Remove(ctx context.Context, victim runtime.Victim) error {
	if err := e.ownerOf(victim).Remove(ctx, victim); err != nil {
		return err
	}
	return e.restarter.noteStopped(ctx, victim)
}

func (e *engine) ownerOf(victim runtime.Victim) runtime.Runtime {
	if victim.BuildStep {
		return e.steps
	}
	return e.containers
}
