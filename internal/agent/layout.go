package agent

import (
	"cmp"
	"path"

	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/runtime/local"
	"github.com/evictd/evictd/internal/runtime/roster"
	"github.com/evictd/evictd/stats"
)

// place points the provider at the filesystems, going by the settings and by where the
// runtimes say that they keep things. The first runtime to name a place decides it.
func (a *agent) place() {
	a.placing.Lock()
	defer a.placing.Unlock()
	settings := a.current.Load().settings
	var layout roster.Layout
	for _, f := range a.followers {
		own := f.Layout()
		layout = roster.Layout{
			Root: cmp.Or(layout.Root, own.Root), Images: cmp.Or(layout.Images, own.Images),
			Containers: cmp.Or(layout.Containers, own.Containers), PodsCgroup: cmp.Or(layout.PodsCgroup, own.PodsCgroup),
		}
	}

	// Local pods write to their scratch space, in the state directory.
	rootDir := a.rootDir(settings, layout)
	podsDir := rootDir
	if a.local != nil && len(a.followers) == 0 {
		podsDir = a.dirs.stateFilesystem
	}
	watched := []stats.Watched{
		{Name: "nodefs", Path: rootDir},
		{Name: "imagefs", Path: cmp.Or(layout.Images, podsDir)},
		{Name: "containerfs", Path: cmp.Or(layout.Containers, podsDir)},
	}
	for _, filesystem := range settings.Filesystems {
		watched = append(watched, stats.Watched(filesystem))
	}
	a.provider.Configure(stats.Accounting{WorkingSet: settings.WorkingSet, Swap: settings.CountSwap, Stall: watchesStall(settings)}, watched)
	a.provider.MovePods(cmp.Or(layout.PodsCgroup, a.localPodsCgroup()))
	signal(a.poke)
}

func (a *agent) localPodsCgroup() string { return path.Join(a.Settings.NodeCgroup, local.Slice) }

// rootDir follows the state directory that is in use, which a reload does not change.
func (a *agent) rootDir(settings *config.Settings, layout roster.Layout) string {
	switch {
	case settings.RootDir != settings.StateDir:
		return settings.RootDir
	case !settings.RootDirGiven && a.local == nil && layout.Root != "":
		return layout.Root
	default:
		return a.dirs.stateFilesystem
	}
}
