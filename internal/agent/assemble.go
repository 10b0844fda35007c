package agent

import (
	"context"
	"os"
	"path/filepath"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/evictor/freezer"
	"github.com/evictd/evictd/internal/metrics"
	"github.com/evictd/evictd/internal/monitor/oom"
	"github.com/evictd/evictd/internal/recording"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/local"
	"github.com/evictd/evictd/internal/runtime/systemd"
	"github.com/evictd/evictd/stats"
)

// assemble makes the parts, starts their workers, and returns the state to go on from.
func (a *agent) assemble(ctx context.Context) (state eviction.State, err error) {
	a.freezer = freezer.New(a.hierarchy, a.Settings.RunDir)
	a.thawAll()

	wake := func() { signal(a.wake) }
	podsCgroup := a.localPodsCgroup()
	a.provider = stats.NewProvider(stats.Config{Hierarchy: a.hierarchy, Node: a.node, PodsCgroup: podsCgroup, Changed: func() { signal(a.read) }})
	rosterChanged := make(chan struct{}, 1)
	a.roster = runtime.NewStore(func() { wake(); signal(rosterChanged) })
	a.keepQuota(ctx, rosterChanged)
	a.oom = oom.NewCounter(a.node)
	a.metrics = metrics.New(a.Version, a.snapshot)
	a.openEvents(ctx)
	a.manager = newServiceManager()
	a.recorder = recording.NewRecorder(filepath.Join(a.dirs.state, "recordings"), a.Settings.NodeName, a.Version, a.Log.Logger)
	a.ledger, state = openLedger(a.dirs, a.Log.Logger)
	a.surveyor = newSurveyor(ctx)
	a.startDrain(ctx)
	a.openUsage()
	a.keepReserves()

	var bus *systemd.Bus
	if systemd.Booted() && os.Geteuid() == 0 {
		bus = systemd.NewBus(ctx)
	}
	if a.Settings.Uses(local.Name) {
		localConfig := local.Config{
			Hierarchy: a.hierarchy, NodeCgroup: a.Settings.NodeCgroup, StateDir: a.dirs.state, RunDir: a.dirs.run,
			Pods: a.roster, Ending: func() { a.oom.Total() }, Log: a.Log.Logger,
		}
		if bus != nil && a.Settings.NodeCgroup == "/" {
			localConfig.Scopes = bus
		}
		if a.local, err = local.New(localConfig); err != nil {
			return state, err
		}
		a.workers.Go(func() { a.local.Run(ctx) })
	}
	if a.Settings.Uses(systemd.Name) {
		if a.systemd, err = systemd.New(systemd.Config{Hierarchy: a.hierarchy, Bus: bus, Pods: a.roster, LocalPods: podsCgroup}); err != nil {
			return state, err
		}
		a.workers.Go(func() { a.systemd.Run(ctx) })
	}

	if err := a.connectRuntimes(ctx); err != nil {
		return state, err
	}

	a.makeCollector(ctx)
	a.apply(ctx, a.Settings, nil)
	a.startCollecting(ctx)
	for _, f := range a.followers {
		a.workers.Go(func() { f.Run(ctx) })
	}
	a.workers.Go(func() { a.ledger.history.Run(ctx) })
	a.workers.Go(func() { a.recorder.Run(ctx) })
	a.workers.Go(func() { a.manager.run(ctx) })
	a.workers.Go(func() { a.serveReloads(ctx) })
	a.workers.Go(func() { a.reportOOMKills(ctx) })
	return state, nil
}

func (a *agent) disassemble() {
	a.thawAll()
	a.reserves.Close()
	if a.local != nil {
		a.local.Close()
	}
	if a.systemd != nil {
		a.systemd.Close()
	}
	a.provider.Close()
}

func (a *agent) thawAll() {
	switch thawed, err := a.freezer.ThawAll(); {
	case err != nil:
		a.Log.Error("cannot thaw a frozen pod", "error", err)
	case thawed > 0:
		a.Log.Info("thawed the pods that were left frozen", "pods", thawed)
	}
}
