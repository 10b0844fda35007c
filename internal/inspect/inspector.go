// Package inspect answers questions about the node, from the controller's snapshot and fresh
// measurements. It changes nothing.
package inspect

import (
	"context"
	"errors"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/controller"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/metrics"
	"github.com/evictd/evictd/internal/monitor"
	"github.com/evictd/evictd/internal/monitor/features"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/stats"
)

// Config is what an inspector works with.
type Config struct {
	NodeName, Version string
	CgroupMode        cgroups.Mode
	Controller        *controller.Controller
	Settings          func() *config.Settings
	// SettingsWarnings are about the settings in effect, and ReloadErr is why the last reload failed.
	SettingsWarnings func() []string
	ReloadErr        func() error
	DroppedLogLines  func() int64
	Probe            *features.Probe
}

// Inspector is safe for concurrent use.
type Inspector struct {
	Config
	surveyor surveyor
}

// New returns an inspector whose searches of the disks end with the context.
func New(ctx context.Context, config Config) *Inspector {
	return &Inspector{config, surveyor{ctx: ctx, slot: make(chan struct{}, 1), latest: map[surveyed]survey{}}}
}

// Health returns what the probes go by.
func (n *Inspector) Health() Health {
	v := n.Controller.Snapshot()
	health := Health{Turning: !v.Stalled(), Ready: v.Ready, Sources: monitor.Describe(n.Controller.Sources())}
	if err := n.Controller.Runtimes.Misplaced(); err != nil {
		if health.Ready = false; !errors.Is(err, runtime.ErrNotSynced) {
			health.Misplaced = err.Error()
		}
	}
	return health
}

// Metrics returns the figures for one scrape.
func (n *Inspector) Metrics() metrics.Snapshot {
	c, v := n.Controller, n.Controller.Snapshot()
	waiting, paused := c.Admitter.Queue.Report()
	return metrics.Snapshot{
		Waiting: len(waiting), Paused: len(paused),
		Summary: c.Monitor.Summary(), Now: stats.Now(), Decision: v.Decision, Idle: v.Idle, Sources: c.Sources(),
		Pods: len(c.Pods.List()), DryRun: n.Settings().DryRun, Drained: c.Admitter.Cordon.Order() != nil, ReloadFailed: n.ReloadErr() != nil,
		OOMKills: c.Monitor.OOMKills(), DiskWalks: c.Monitor.Walks(), Watched: c.Monitor.Writers.Watching(), DroppedLogLines: n.DroppedLogLines(),
	}
}

// History returns the past evictions and removals, and the evictions under way, oldest first.
func (n *Inspector) History() []journal.Record { return n.Controller.Evictor.Records() }
