package monitor

import (
	"cmp"
	"slices"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/stats"
)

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
	for _, filesystem := range settings.Filesystems {
		watched = append(watched, stats.Watched(filesystem))
	}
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
