package runc

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/container"
	"github.com/evictd/evictd/internal/runtime/docker"
)

// Name is what --runtime takes.
const Name = "runc"

// Descriptor registers the runtime.
var Descriptor = runtime.Descriptor{
	Name: Name, Precedence: 2, Containers: true, Advice: container.AdviceBy("annotation"),
	Endpoints: distinctRoots, Open: open,
}

func open(_ context.Context, env runtime.Env) (runtime.Parts, error) {
	settings := env.Settings()
	daemon := New(Config{Root: env.Instance.Endpoint, Hierarchy: env.Hierarchy, NodeCgroup: settings.NodeCgroup, DockerFollowed: settings.Uses(docker.Name)})
	return runtime.Parts{Runtime: container.NewTracker(env, daemon)}, nil
}

// distinctRoots has each state directory once, even if it is named both under /run and under /var/run.
func distinctRoots(settings *runtime.Settings) (roots []string) {
	for _, root := range settings.RuncRoots {
		if root = resolveExisting(root); !slices.Contains(roots, root) {
			roots = append(roots, root)
		}
	}
	return roots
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
