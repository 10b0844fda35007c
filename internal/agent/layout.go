package agent

import (
	"cmp"
	"path"
	"strings"

	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/local"
	"github.com/evictd/evictd/internal/runtime/runc"
	"github.com/evictd/evictd/stats"
)

// place points the provider at the filesystems, going by the settings and by where the
// first runtime that has images says that it keeps things. Until it has said, imagefs and
// containerfs are unknown: any guess could be a disk that is full, or hide one that is.
func (a *agent) place() {
	a.placing.Lock()
	defer a.placing.Unlock()
	settings := a.current.Load().settings
	layout, hasImages := a.imageLayout()
	var podsCgroup string
	for _, f := range a.followers {
		podsCgroup = cmp.Or(podsCgroup, f.Layout().PodsCgroup)
	}

	rootDir := a.rootDir(settings, layout)
	switch {
	case hasImages:
	case a.local != nil: // Local pods write to their scratch space, in the state directory.
		layout.Images, layout.Containers = a.dirs.stateFilesystem, a.dirs.stateFilesystem
	default:
		layout.Images, layout.Containers = rootDir, rootDir
	}
	watched := []stats.Watched{{Name: "nodefs", Path: rootDir}, {Name: "imagefs", Path: layout.Images}, {Name: "containerfs", Path: layout.Containers}}
	for _, filesystem := range settings.Filesystems {
		watched = append(watched, stats.Watched(filesystem))
	}
	a.provider.Configure(stats.Accounting{WorkingSet: settings.WorkingSet, Swap: settings.CountSwap, Stall: watchesStall(settings)}, watched)
	a.provider.MovePods(cmp.Or(podsCgroup, a.localPodsCgroup()))
	signal(a.poke)
}

// imageLayout returns the layout of the first runtime that has images, if there is one.
func (a *agent) imageLayout() (runtime.Layout, bool) {
	for _, f := range a.followers {
		if !strings.HasPrefix(f.name, runc.Name) {
			return f.Layout(), true
		}
	}
	return runtime.Layout{}, false
}

func (a *agent) localPodsCgroup() string { return path.Join(a.Settings.NodeCgroup, local.Slice) }

// rootDir follows the state directory that is in use, which a reload does not change.
func (a *agent) rootDir(settings *config.Settings, layout runtime.Layout) string {
	switch {
	case settings.RootDir != settings.StateDir:
		return settings.RootDir
	case !settings.RootDirGiven && a.local == nil && layout.Root != "":
		return layout.Root
	default:
		return a.dirs.stateFilesystem
	}
}
