// Package monitor points the statistics provider at the node, and has the kernel report on it.
package monitor

import (
	"cmp"
	"context"
	"log/slog"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/events"
	"github.com/evictd/evictd/internal/metrics"
	"github.com/evictd/evictd/internal/monitor/census"
	"github.com/evictd/evictd/internal/monitor/features"
	"github.com/evictd/evictd/internal/monitor/oom"
	"github.com/evictd/evictd/internal/monitor/writers"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/wait"
	"github.com/evictd/evictd/stats"
)

// freshTimeout is how long a new reading is waited for.
const freshTimeout = 2 * time.Second

// Config is what a monitor works with.
type Config struct {
	Settings  func() *config.Settings
	Hierarchy cgroups.Hierarchy
	// Node is nil on a host without cgroups.
	Node *cgroups.Group
	// StateFilesystem is a directory on the filesystem of the state directory.
	StateFilesystem string
	Pods            *runtime.Store
	Runtimes        *runtime.Set
	Metrics         *metrics.Metrics
	Publish         func(events.Event)
	Log             *slog.Logger
	// Probe may be nil.
	Probe *features.Probe
}

// Monitor is safe for concurrent use.
type Monitor struct {
	*stats.Provider
	// RefreshDue asks the controller for new readings. Updated says that a slow one has come in.
	RefreshDue, Updated wait.Signal
	// Writers and Census see beyond the pods' own directories and cgroups.
	Writers *writers.Writers
	Census  *census.Census

	config      Config
	localPods   string
	oom         *oom.Counter
	triggersDue wait.Signal
	// writingBack has the devices that need no look just now.
	writingBack sync.Map
	// layoutMu orders the changes to what the provider watches.
	layoutMu sync.Mutex
}

// New returns a monitor that watches no filesystem until Resync.
func New(config Config) *Monitor {
	m := &Monitor{
		RefreshDue: wait.NewSignal(), Updated: wait.NewSignal(), triggersDue: wait.NewSignal(),
		config: config, localPods: path.Join(config.Settings().NodeCgroup, runtime.LocalSlice), oom: oom.NewCounter(config.Node),
	}
	m.Writers = writers.New(config.Pods, config.Probe, config.Log)
	m.Census = census.New(census.Config{
		Hierarchy: config.Hierarchy, Node: config.Node, Pods: m.podCgroups,
		Accounting: func() stats.Accounting { return accountingOf(config.Settings()) },
	})
	m.Provider = stats.NewProvider(stats.Config{
		Hierarchy: config.Hierarchy, Node: config.Node, PodsCgroup: m.localPods, Changed: m.Updated.Send,
		Elsewhere: m.Writers.Elsewhere, Writers: m.Writers.ByPod,
	})
	return m
}

// Close ends the measurements and the watches.
func (m *Monitor) Close() {
	m.Writers.Close()
	m.Provider.Close()
}

// Resync applies the settings in effect.
func (m *Monitor) Resync() {
	m.Relayout()
	m.triggersDue.Send()
}

// Fresh returns a summary whose reading of the signal began after the call, or an empty one.
func (m *Monitor) Fresh(ctx context.Context, of eviction.Signal) (fresh stats.Summary) {
	ctx, cancel := context.WithTimeout(ctx, freshTimeout)
	defer cancel()
	asked := stats.Now()
	_ = wait.Poll(ctx, time.Millisecond, func() bool {
		if summary := m.Summary(); of.Reading(&summary, stats.Now()).Time >= asked {
			fresh = summary
			return true
		}
		m.RefreshDue.Send()
		return false
	})
	return fresh
}

// Measure starts the measurements that a decision asks for.
func (m *Monitor) Measure(decision eviction.Decision, summary *stats.Summary) {
	for _, filesystem := range summary.Filesystems {
		if slices.Contains(decision.Filling, filesystem.Device) {
			m.Writers.Watch(filesystem)
			m.writeBack(filesystem)
		}
	}
	for _, request := range decision.Measure {
		if request.Resource == eviction.Memory || request.Resource == eviction.PIDs {
			m.MeasureCgroups(request.MaxAge)
			if len(summary.Pods) <= quickCensusPods || !inAHurry(decision, request) {
				m.Census.Measure(max(request.MaxAge, censusAge))
			}
		} else {
			m.MeasureDisk(request.UID, request.MaxAge)
		}
	}
}

// Relayout points the provider at the filesystems, going by the settings and by where the first
// runtime that has images keeps things. Until that runtime has answered, imagefs and containerfs
// are unknown: any guess could be a disk that is full, or hide one that is.
func (m *Monitor) Relayout() {
	m.layoutMu.Lock()
	defer m.layoutMu.Unlock()
	settings := m.config.Settings()
	layout, hasImages := m.imageLayout()
	var podsCgroup string
	var scratch bool
	for _, instance := range m.config.Runtimes.All {
		podsCgroup, scratch = cmp.Or(podsCgroup, instance.Status().Layout.PodsCgroup), scratch || instance.Scratch
	}

	// By default nodefs follows the state directory in use, which a reload does not change.
	rootDir := m.config.StateFilesystem
	switch {
	case settings.RootDir != settings.StateDir:
		rootDir = settings.RootDir
	case !settings.RootDirGiven && !scratch && layout.Root != "":
		rootDir = layout.Root
	}
	switch {
	case hasImages:
	case scratch:
		layout.Images, layout.Containers = m.config.StateFilesystem, m.config.StateFilesystem
	default:
		layout.Images, layout.Containers = rootDir, rootDir
	}
	watched := []stats.Watched{{Name: "nodefs", Path: rootDir}, {Name: "imagefs", Path: layout.Images}, {Name: "containerfs", Path: layout.Containers}}
	watched = append(watched, settings.Filesystems...)
	m.Configure(accountingOf(settings), watched)
	m.MovePods(cmp.Or(podsCgroup, m.localPods))
	m.RefreshDue.Send()
}

// imageLayout returns the layout of the first runtime that has images, if there is one.
func (m *Monitor) imageLayout() (runtime.Layout, bool) {
	if first := m.config.Runtimes.First(func(i *runtime.Instance) bool { return i.Images }); first != nil {
		return first.Status().Layout, true
	}
	return runtime.Layout{}, false
}

func accountingOf(settings *config.Settings) stats.Accounting {
	stall := slices.ContainsFunc(settings.Policy.Thresholds, func(t eviction.Threshold) bool { return t.Signal == eviction.MemoryStall })
	return stats.Accounting{WorkingSet: settings.WorkingSet, Swap: settings.CountSwap, Stall: stall}
}
