// Package registry lists the runtimes that --runtime accepts.
package registry

import (
	"slices"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/cri"
	"github.com/evictd/evictd/internal/runtime/docker"
	"github.com/evictd/evictd/internal/runtime/kube"
	"github.com/evictd/evictd/internal/runtime/local"
	"github.com/evictd/evictd/internal/runtime/runc"
	"github.com/evictd/evictd/internal/runtime/systemd"
)

// All has every runtime, in the order in which help names them.
var All = []runtime.Descriptor{local.Descriptor, systemd.Descriptor, cri.Descriptor, docker.Descriptor, runc.Descriptor, kube.Descriptor}

// Named returns the descriptors of the runtimes that have the names, in the order of the names.
func Named(names ...string) (found []runtime.Descriptor) {
	for _, name := range names {
		if i := slices.IndexFunc(All, func(d runtime.Descriptor) bool { return d.Name == name }); i >= 0 {
			found = append(found, All[i])
		}
	}
	return found
}
