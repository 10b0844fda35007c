package agent

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/evictd/evictd/internal/admit"
	"github.com/evictd/evictd/internal/api"
	"github.com/evictd/evictd/internal/controller"
	"github.com/evictd/evictd/internal/evictor"
	"github.com/evictd/evictd/internal/evictor/freezer"
	"github.com/evictd/evictd/internal/gc"
	"github.com/evictd/evictd/internal/hooks"
	"github.com/evictd/evictd/internal/inspect"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/metrics"
	"github.com/evictd/evictd/internal/monitor"
	"github.com/evictd/evictd/internal/monitor/features"
	"github.com/evictd/evictd/internal/publisher"
	"github.com/evictd/evictd/internal/reclaim"
	"github.com/evictd/evictd/internal/reclaim/reserve"
	"github.com/evictd/evictd/internal/recording"
	"github.com/evictd/evictd/internal/report"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/registry"
	"github.com/evictd/evictd/internal/sys/wait"
)

// parts is an agent that is ready for its first Step.
type parts struct {
	controller *controller.Controller
	routes     api.Routes
	// release is set even if assemble fails, and is called once the workers have ended.
	release func()
}

// assemble makes each part from those before it, and starts their workers.
func assemble(ctx context.Context, options Options, h host, spawn func(func())) (parts, error) {
	log, dirs, probe := options.Log.Logger, h.dirs, features.Start(ctx)
	live, err := newReloader(options)
	if err != nil {
		return parts{release: func() {}}, err
	}
	settings, wake := live.settings, wait.NewSignal()
	pods, runtimes := runtime.NewStore(wake.Send), &runtime.Set{}
	var inspector *inspect.Inspector // Nothing is scraped before the first Step.
	counters := metrics.New(options.Version, func() metrics.Snapshot { return inspector.Metrics() })
	events := publisher.New(ctx, settings, counters, log, spawn)
	events.Runtimes = runtimes
	history := journal.OpenHistory(dirs.State, log)
	cordon := admit.OpenCordon(dirs.State, dirs.Run, log)
	images, err := gc.OpenUsage(dirs.State)
	if err != nil {
		log.Warn("the images' times are damaged; starting afresh and setting the file aside", "error", err)
	}

	node := monitor.New(monitor.Config{
		Settings: settings, Hierarchy: h.hierarchy, Node: h.node, StateFilesystem: dirs.StateFilesystem, Pods: pods, Runtimes: runtimes,
		Probe: probe, Metrics: counters, Publish: events.Publish, Log: log,
	})
	// Named after the state directory, so that two agents leave each other's alone.
	reserves := reserve.NewKeeper("evictd-reserve-"+strings.TrimPrefix(filepath.Base(dirs.Run), "state-"), log, func() {
		node.ForgetTrends()
		node.RefreshDue.Send()
	})
	bootID, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // Without it, all boots look alike.
	evictions, state := evictor.Open(ctx, evictor.Config{
		Pods: pods, Runtimes: runtimes, Freezer: freezer.New(h.hierarchy, options.Settings.RunDir), History: history,
		RunDir: dirs.Run, BootID: string(bytes.TrimSpace(bootID)), Images: images, MakeRoom: reserves.Release, ForgetTrends: node.ForgetTrends,
		WriterOf: node.Writers.WriterOf,
		Draining: func() bool { return cordon.Order() != nil || settings().DryRun },
		Hooks:    func() []hooks.Hook { return settings().Hooks }, CallHook: events.Call,
		Wake: wake, Spawn: spawn, Metrics: counters, Publish: events.Publish, Log: log,
	})
	evictions.ThawAll()
	assembled := parts{release: func() {
		evictions.ThawAll()
		reserves.Close()
		node.Close()
	}}
	admitter := admit.New(admit.Config{
		Settings: settings, Pods: pods, Runtimes: runtimes, Cordon: cordon, Evictor: evictions, Monitor: node, RunDir: dirs.Run, StateDir: dirs.State,
		Wake: wake, Metrics: counters, Publish: events.Publish, Log: log,
	})
	if err := runtimes.Open(ctx, registry.Named(options.Settings.Runtimes...), runtime.Env{
		Settings: func() *runtime.Settings { return &settings().Settings }, Hierarchy: h.hierarchy, Pods: pods,
		StateDir: dirs.State, RunDir: dirs.Run, Images: images, Monitor: node, Admitter: admitter, Evictor: evictions, Log: log,
		Restarted: restartRecorder(history, events),
		DryRun:    func() bool { return settings().DryRun }, Standing: func() (report.Status, bool) { return inspector.Standing() },
	}); err != nil {
		return assembled, err
	}
	reclaimer := reclaim.Start(ctx, reclaim.Config{
		Settings: settings, Pods: pods, Runtimes: runtimes, Monitor: node, Images: images, Reserves: reserves, StateDir: dirs.State,
		History: history, EvictionOf: evictions.EvictionOf, Publisher: events, Spawn: spawn, Metrics: counters, Log: log,
	})
	recorder := recording.NewRecorder(filepath.Join(dirs.State, "recordings"), options.Settings.NodeName, options.Version, log)
	loop := controller.New(controller.Config{
		Settings: settings, Pods: pods, Runtimes: runtimes, Monitor: node, Evictor: evictions, Reclaimer: reclaimer, Admitter: admitter,
		Recorder: recorder, StateDirErr: dirs.Check, Wake: wake, Stepped: wait.NewSignal(), Metrics: counters, Publish: events.Publish, Log: log,
	}, state)
	inspector = inspect.New(ctx, inspect.Config{
		NodeName: options.Settings.NodeName, Version: options.Version, CgroupMode: h.hierarchy.Mode(), Controller: loop, Settings: settings,
		SettingsWarnings: live.warnings, ReloadErr: live.err, DroppedLogLines: options.Log.Dropped, Probe: probe,
	})

	live.resyncs = []func(){events.Resync, node.Resync, reclaimer.Collector.Resync}
	workers := []func(context.Context){
		history.Run, recorder.Run, cordon.Run, admitter.Run, admitter.Queue.Run, node.RunTriggers,
		func(ctx context.Context) { node.ReportOOMKills(ctx, options.OOMKills) },
		func(ctx context.Context) { logGaps(ctx, probe, log) },
		func(ctx context.Context) { notifySystemd(ctx, loop) },
		func(ctx context.Context) { live.run(ctx, node.HostWarnings) },
		func(ctx context.Context) { live.kubelet.follow(ctx, settings) },
	}
	for _, instance := range runtimes.All {
		live.resyncs, workers = append(live.resyncs, instance.Resync), append(workers, instance.Run)
		if instance.Gate != nil {
			workers = append(workers, instance.Gate.Run)
		}
	}
	live.apply(settings(), nil)
	for _, work := range workers {
		spawn(func() { work(ctx) })
	}
	assembled.controller, assembled.routes = loop, api.Routes{
		Health: inspector.Health, Metrics: counters.Handler(), Reporter: inspector,
		Gate: admitter, Evictor: evictions, Collect: reclaimer.Collector.Collect, Events: events.Buffer,
	}
	return assembled, nil
}
