// Package agent wires the parts together, runs them, and reloads their settings.
package agent

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/internal/api"
	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/monitor/oom"
	"github.com/evictd/evictd/internal/sys/logging"
	"github.com/evictd/evictd/internal/sys/wait"
	"github.com/evictd/evictd/internal/sys/workdir"
)

// shutdownTimeout is how long the end waits for workers, which a hung disk may hold.
const shutdownTimeout = 5 * time.Second

// ErrSettings marks a setting that turns out to be wrong for this host.
var ErrSettings = errors.New("wrong setting")

// Options is what an agent is started with.
type Options struct {
	Settings *config.Settings
	// Each value from Reloads has the agent call Load for new settings.
	Reloads <-chan os.Signal
	Load    func() (*config.Settings, error)
	// OOMKills, which may be nil, names the kernel's victims.
	OOMKills <-chan oom.Kill
	Version  string
	Log      *logging.Log
}

// host is what the agent holds of the machine.
type host struct {
	hierarchy cgroups.Hierarchy
	// node is nil on a host without cgroups.
	node *cgroups.Group
	dirs *workdir.Directories
}

// Run runs an agent until the context ends, and releases all that it took.
func Run(ctx context.Context, options Options) (err error) {
	var h host
	settings, log := options.Settings, options.Log
	if h.hierarchy, err = cgroups.Detect(cgroups.DefaultMount); err == nil {
		h.node, err = h.hierarchy.Open(settings.NodeCgroup)
	}
	switch {
	case err == nil:
		defer h.node.Close()
	case settings.NodeCgroup != "/":
		return fmt.Errorf("%w: --node-cgroup %q: %w", ErrSettings, settings.NodeCgroup, err)
	default:
		log.Warn("going by the host's figures alone", "error", err)
	}
	if h.dirs, err = workdir.Claim(settings.StateDir, settings.RunDir); err != nil {
		return err
	}
	defer h.dirs.Release()

	if err := workdir.MakeTraversable(filepath.Dir(settings.Socket), 0o755); err != nil {
		return fmt.Errorf("--socket: %w", err)
	}
	control, err := api.ListenSocket(settings.Socket)
	if err != nil {
		return fmt.Errorf("--socket: %w", err)
	}
	defer func() { _ = control.Close() }() // Its server may have done so already.
	var public net.Listener
	var address string
	if settings.Listen != "" {
		if public, err = net.Listen("tcp", settings.Listen); err != nil {
			return fmt.Errorf("--listen: %w", err)
		}
		defer func() { _ = public.Close() }()
		address = public.Addr().String()
	}

	ctx, cancel := context.WithCancelCause(ctx)
	var workers sync.WaitGroup
	parts, err := assemble(ctx, options, h, workers.Go)
	if err == nil {
		workers.Go(func() {
			if err := h.dirs.AwaitState(ctx); err != nil {
				cancel(err)
			}
		})
		log.Info("started", "version", options.Version, "cgroups", h.hierarchy.Mode(), "runtimes", settings.Runtimes,
			"socket", settings.Socket, "listen", address, "dryRun", settings.DryRun)
		parts.controller.Run(ctx, func() {
			workers.Go(func() { logWatch(ctx, parts.controller, log.Logger) })
			workers.Go(func() { cancel(api.Serve(ctx, control, parts.routes.Control())) })
			if public != nil {
				workers.Go(func() { cancel(api.Serve(ctx, public, parts.routes.Public())) })
			}
		})
	}
	cancel(err)
	done := wait.NewSignal()
	go func() {
		workers.Wait()
		done.Send()
	}()
	select {
	case <-done:
	case <-time.After(shutdownTimeout):
		log.Warn("leaving behind a call that does not return")
	}
	parts.release()
	if err == nil {
		log.Info("stopped")
	}
	if cause := context.Cause(ctx); !errors.Is(cause, context.Canceled) {
		return cause
	}
	return err
}
