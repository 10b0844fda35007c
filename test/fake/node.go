// Package fake has the agent's real parts around a fake runtime, for their unit tests.
package fake

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/admit"
	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/controller"
	"github.com/evictd/evictd/internal/evictor"
	"github.com/evictd/evictd/internal/evictor/freezer"
	"github.com/evictd/evictd/internal/gc"
	"github.com/evictd/evictd/internal/hooks"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/metrics"
	"github.com/evictd/evictd/internal/monitor"
	"github.com/evictd/evictd/internal/publisher"
	"github.com/evictd/evictd/internal/reclaim"
	"github.com/evictd/evictd/internal/reclaim/reserve"
	"github.com/evictd/evictd/internal/recording"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/wait"
)

const timeout = 30 * time.Second

// Options says how a node starts.
type Options struct {
	// Dir has the files of an earlier node, if it is set.
	Dir string
	// KeepsDown gives the runtime a KeepDown, as Kubernetes has.
	KeepsDown bool
	// BootID tells one boot from another.
	BootID   string
	Settings func(*config.Settings)
}

// Node has no threshold by default, and its controller does not run until Run.
type Node struct {
	*controller.Controller
	Runtime   *Runtime
	Publisher *publisher.Publisher
	// Dir is both the state directory and the run directory.
	Dir string
	// State is what the evictor has taken over.
	State eviction.State
	// Stop ends the workers.
	Stop func()

	life     context.Context
	workers  sync.WaitGroup
	settings atomic.Pointer[config.Settings]
}

// Start returns a node that stops with the test.
func Start(t *testing.T, options Options) *Node {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	n := &Node{Dir: cmp.Or(options.Dir, t.TempDir()), life: ctx}
	n.Runtime = &Runtime{t: t, mount: t.TempDir(), calls: map[string]chan Call{"Stop": make(chan Call), "Remove": make(chan Call), "KeepDown": make(chan Call)}}
	initial := &config.Settings{Settings: runtime.Settings{NodeName: "node", NodeCgroup: "/"}, EventBufferSize: 100, ReservationPeriod: time.Minute}
	if n.settings.Store(initial); options.Settings != nil {
		options.Settings(initial)
	}
	Check(t, os.WriteFile(n.Runtime.mount+"/cgroup.controllers", nil, 0o600))
	hierarchy, err := cgroups.Detect(n.Runtime.mount)
	Check(t, err)
	images, err := gc.OpenUsage(n.Dir)
	Check(t, err)

	log, wake, settings, spawn := slog.New(slog.DiscardHandler), wait.NewSignal(), n.settings.Load, n.workers.Go
	pods, runtimes, counters := runtime.NewStore(wake.Send), &runtime.Set{}, metrics.New("", func() metrics.Snapshot { return metrics.Snapshot{} })
	n.Publisher = publisher.New(ctx, settings, counters, log, spawn)
	history, reserves, cordon := journal.OpenHistory(n.Dir, log), reserve.NewKeeper("reserve", log, func() {}), admit.OpenCordon(n.Dir, t.TempDir(), log)
	c := controller.Config{
		Settings: settings, Pods: pods, Runtimes: runtimes, Recorder: recording.NewRecorder(n.Dir, "node", "", log),
		StateDirErr: func() error { return nil }, Wake: wake, Stepped: wait.NewSignal(), Metrics: counters, Publish: n.Publisher.Publish, Log: log,
	}
	c.Monitor = monitor.New(monitor.Config{
		Settings: settings, Hierarchy: hierarchy, StateFilesystem: n.Dir, Pods: pods, Runtimes: runtimes, Metrics: counters, Publish: c.Publish, Log: log,
	})
	c.Evictor, n.State = evictor.Open(ctx, evictor.Config{
		Pods: pods, Runtimes: runtimes, Freezer: freezer.New(hierarchy, n.Dir), History: history, RunDir: n.Dir, BootID: options.BootID,
		Images: images, MakeRoom: func() {}, ForgetTrends: func() {}, WriterOf: func(string) (int, string) { return 0, "" },
		Draining: func() bool { return cordon.Order() != nil },
		Hooks:    func() []hooks.Hook { return settings().Hooks }, CallHook: n.Publisher.Call,
		Wake: wake, Spawn: spawn, Metrics: counters, Publish: c.Publish, Log: log,
	})
	c.Admitter = admit.New(admit.Config{
		Settings: settings, Pods: pods, Runtimes: runtimes, Cordon: cordon, Evictor: c.Evictor, RunDir: n.Dir, Wake: wake, Metrics: counters, Publish: c.Publish, Log: log,
	})
	Check(t, runtimes.Open(ctx, []runtime.Descriptor{{Name: "fake", Open: func(_ context.Context, env runtime.Env) (runtime.Parts, error) {
		n.Runtime.env = env
		parts := runtime.Parts{Runtime: n.Runtime, Leftovers: n.Runtime}
		if options.KeepsDown {
			parts.KeepDown = func(ctx context.Context, v runtime.Victim) { _ = n.Runtime.call(ctx, "KeepDown", v) }
		}
		return parts, nil
	}}}, runtime.Env{Hierarchy: hierarchy, Pods: pods}))
	c.Reclaimer = reclaim.Start(ctx, reclaim.Config{
		Settings: settings, Runtimes: runtimes, Monitor: c.Monitor, Images: images, Reserves: reserves, StateDir: n.Dir, History: history,
		EvictionOf: c.Evictor.EvictionOf, Publisher: n.Publisher, Spawn: spawn, Metrics: counters, Log: log,
	})
	n.Controller = controller.New(c, n.State)
	spawn(func() { cordon.Run(ctx) })
	c.Monitor.Resync()
	n.Stop = sync.OnceFunc(func() {
		cancel()
		n.workers.Wait()
		c.Monitor.Close()
	})
	t.Cleanup(n.Stop)
	return n
}

// Run starts the controller, and returns after its first Step.
func (n *Node) Run() *Node {
	started := make(chan struct{})
	n.workers.Go(func() { n.Controller.Run(n.life, func() { close(started) }) })
	<-started
	return n
}

// Reload changes the settings.
func (n *Node) Reload(edit func(*config.Settings)) {
	next := *n.settings.Load()
	edit(&next)
	n.settings.Store(&next)
	n.Monitor.Resync()
}

// Events returns the types of the events so far, separated by spaces.
func (n *Node) Events() string {
	var types []string
	all, _ := n.Publisher.Buffer.After(0)
	for _, event := range all {
		types = append(types, event.Type)
	}
	return strings.Join(types, " ")
}

// Check ends the test on an error.
func Check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually ends the test unless the condition comes to hold.
func Eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	defer cancel()
	if wait.Poll(ctx, time.Millisecond, holds) != nil {
		t.Fatal("waited in vain until " + what)
	}
}
