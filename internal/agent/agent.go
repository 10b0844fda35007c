// Package agent is the loop. It owns the state, the clock and the workers, and
// leaves every choice to [eviction.Step].
package agent

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/admit/quota"
	"github.com/evictd/evictd/internal/api"
	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/events"
	"github.com/evictd/evictd/internal/evictor/freezer"
	"github.com/evictd/evictd/internal/metrics"
	"github.com/evictd/evictd/internal/monitor/oom"
	"github.com/evictd/evictd/internal/reclaim/reserve"
	"github.com/evictd/evictd/internal/recording"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/local"
	"github.com/evictd/evictd/internal/runtime/systemd"
	"github.com/evictd/evictd/internal/sys/logging"
	"github.com/evictd/evictd/stats"
)

// shutdownPatience is how long the end waits for workers, which a hung disk may hold.
const shutdownPatience = 5 * time.Second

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

type agent struct {
	Options
	dirs      *directories
	hierarchy cgroups.Hierarchy
	// node is nil on a host without cgroups.
	node     *cgroups.Group
	provider *stats.Provider
	roster   *runtime.Store
	// A runtime that is not named in the settings is nil.
	local   *local.Runtime
	systemd *systemd.Runtime
	// followers are the runtimes that have a daemon, in the order in which they were named.
	followers []follower
	// observers are shown each decision, before it is acted on, and must not wait.
	observers []func(eviction.Decision)

	collection
	reserves *reserve.Keeper

	freezer  *freezer.Freezer
	ledger   *ledger
	events   *events.Buffer
	publish  func(events.Event) events.Event
	recorder *recording.Recorder
	surveyor *surveyor
	book     *quota.Book
	drain    *drain
	askers   askers
	oom      *oom.Counter
	metrics  *metrics.Metrics
	manager  *serviceManager
	workers  sync.WaitGroup

	// current is what is in effect; Options.Settings is what the agent started with.
	current atomic.Pointer[configuration]
	view    atomic.Pointer[view]
	// wake asks for a Step on what has come in, and poke for new readings first. read says
	// that a slow reading has come in.
	wake, poke, read chan struct{}
	outcomes         chan eviction.Outcome
	requests         chan eviction.Request
	// placing orders the changes to what the provider watches.
	placing sync.Mutex
}

// Run runs an agent until the context ends, and releases all that it took.
func Run(ctx context.Context, options Options) error {
	a := &agent{
		Options: options, wake: make(chan struct{}, 1), poke: make(chan struct{}, 1), read: make(chan struct{}, 1),
		outcomes: make(chan eviction.Outcome, 64), requests: make(chan eviction.Request),
	}
	if err := a.openNode(); err != nil {
		return err
	}
	if a.node != nil {
		defer a.node.Close()
	}
	var err error
	if a.dirs, err = claimDirectories(a.Settings); err != nil {
		return err
	}
	defer a.dirs.release()
	control, public, err := a.listen()
	if err != nil {
		return err
	}
	defer closeListeners(control, public)

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer a.disassemble()
	state, err := a.assemble(ctx)
	if err != nil {
		cancel(nil)
		a.awaitWorkers()
		return err
	}
	a.workers.Go(func() {
		if err := a.dirs.awaitState(ctx); err != nil {
			cancel(err)
		}
	})
	a.Log.Info("started", "version", a.Version, "cgroups", a.hierarchy.Mode(), "runtimes", a.Settings.Runtimes,
		"socket", a.Settings.Socket, "listen", addressOf(public), "dryRun", a.Settings.DryRun)

	routes := api.Routes{Health: a.health, Metrics: a.metrics.Handler(), Reporter: a, Explainer: a, Gate: a, Evictor: a, Drainer: a, Collector: a.collector, Events: a.events}
	newLoop(a, state).run(ctx, func() {
		a.workers.Go(func() { cancel(api.Serve(ctx, control, routes.Control())) })
		if public != nil {
			a.workers.Go(func() { cancel(api.Serve(ctx, public, routes.Public())) })
		}
	})
	a.awaitWorkers()
	a.Log.Info("stopped")
	if cause := context.Cause(ctx); !errors.Is(cause, context.Canceled) {
		return cause
	}
	return nil
}

// ErrSettings marks a setting that turns out to be wrong for this host.
var ErrSettings = errors.New("wrong setting")

func (a *agent) openNode() (err error) {
	if a.hierarchy, err = cgroups.Detect(cgroups.DefaultMount); err == nil {
		a.node, err = a.hierarchy.Open(a.Settings.NodeCgroup)
	}
	switch {
	case err == nil:
	case a.Settings.NodeCgroup != "/":
		return fmt.Errorf("%w: --node-cgroup %q: %w", ErrSettings, a.Settings.NodeCgroup, err)
	default:
		a.Log.Warn("going by the host's figures alone", "error", err)
	}
	return nil
}

func (a *agent) listen() (control, public net.Listener, err error) {
	if err := makeTraversable(filepath.Dir(a.Settings.Socket), 0o755); err != nil {
		return nil, nil, fmt.Errorf("--socket: %w", err)
	}
	if control, err = api.ListenSocket(a.Settings.Socket); err != nil {
		return nil, nil, fmt.Errorf("--socket: %w", err)
	}
	if a.Settings.Listen != "" {
		if public, err = net.Listen("tcp", a.Settings.Listen); err != nil {
			closeListeners(control)
			return nil, nil, fmt.Errorf("--listen: %w", err)
		}
	}
	return control, public, nil
}

func closeListeners(listeners ...net.Listener) {
	for _, listener := range listeners {
		if listener != nil {
			_ = listener.Close() // Its server may have done so already.
		}
	}
}

func addressOf(listener net.Listener) string {
	if listener == nil {
		return ""
	}
	return listener.Addr().String()
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (a *agent) awaitWorkers() {
	done := make(chan struct{})
	go func() {
		a.workers.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(shutdownPatience):
		a.Log.Warn("leaving behind a call that does not return")
	}
}
