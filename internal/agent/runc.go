package agent

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/evictd/evictd/internal/runtime/docker"
	"github.com/evictd/evictd/internal/runtime/runc"
)

// connectRunc follows each state directory once, even if it is named both under /run and
// under /var/run.
func (a *agent) connectRunc(context.Context) error {
	var followed []string
	for _, root := range a.Settings.RuncRoots {
		if root = resolveExisting(root); !slices.Contains(followed, root) {
			followed = append(followed, root)
			a.track(runc.Name, runc.New(runc.Config{
				Root: root, Hierarchy: a.hierarchy, NodeCgroup: a.Settings.NodeCgroup, DockerFollowed: a.Settings.Uses(docker.Name),
			}))
		}
	}
	return nil
}

// resolveExisting follows the links in as much of an absolute path as exists.
func resolveExisting(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	} else if path == filepath.Dir(path) {
		return path
	}
	return filepath.Join(resolveExisting(filepath.Dir(path)), filepath.Base(path))
}
