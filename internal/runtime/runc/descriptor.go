package runc

import (
	"context"
	"io"
	"path/filepath"
	"slices"

	"github.com/sirupsen/logrus"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/container"
)

// Name is what --runtime takes.
const Name = "runc"

// Descriptor registers the runtime.
var Descriptor = runtime.Descriptor{
	Name: Name, Precedence: 2, Containers: true, Advice: container.AdviceBy("annotation"),
	Endpoints: distinctRoots, Open: open,
}

func open(_ context.Context, env runtime.Env) (runtime.Parts, error) {
	logrus.SetOutput(io.Discard) // libcontainer logs through it, to a stream that could block.
	return runtime.Parts{Runtime: container.NewTracker(env, &daemon{env: env, root: env.Instance.Endpoint})}, nil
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
