package docker

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/system"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/pod"
)

const (
	snapshotterPrefix = "io.containerd.snapshotter.v1"
	podmanNamespace   = "podman"
	dockerNamespace   = "docker"
)

// host is what a daemon says of itself. It never changes.
type host struct {
	podman bool
	// root holds the containers' logs and volumes, and driver is the storage driver.
	root, driver string
	// snapshotter means that Docker keeps images and layers in containerd.
	snapshotter bool
	// containerd is empty before API 1.46.
	containerd system.ContainerdInfo
}

// describeHost asks once for each connection, as Podman runs several programs to answer.
func (d *daemon) describeHost(ctx context.Context) (*host, error) {
	if known := d.host.Load(); known != nil {
		return known, nil
	}
	type component struct{ Name string }
	var version struct{ Components []component }
	if err := d.get(ctx, "/version", nil, &version); err != nil {
		return nil, fmt.Errorf("ask for the version: %w", err)
	}
	var info struct {
		DockerRootDir, Driver string
		DriverStatus          [][2]string
		Containerd            system.ContainerdInfo
	}
	if err := d.get(ctx, "/info", nil, &info); err != nil {
		return nil, fmt.Errorf("ask for the data root: %w", err)
	}
	if !filepath.IsAbs(info.DockerRootDir) {
		return nil, fmt.Errorf("the data root %.200q is not an absolute path", info.DockerRootDir)
	}
	described := &host{
		podman: slices.ContainsFunc(version.Components, func(c component) bool { return strings.HasPrefix(c.Name, "Podman") }),
		root:   filepath.Clean(info.DockerRootDir), driver: info.Driver,
		snapshotter: slices.Contains(info.DriverStatus, [2]string{"driver-type", snapshotterPrefix}), containerd: info.Containerd,
	}
	d.host.Store(described)
	return described, nil
}

// namespace is that of the daemon's pods.
func (h *host) namespace() string {
	if h.podman {
		return podmanNamespace
	}
	return dockerNamespace
}

// IsContainer tells a container of Docker or Podman by its reference alone. Its UID begins with the daemon's ID.
func IsContainer(ref pod.Ref) bool {
	id, _, _ := strings.Cut(ref.UID, "-")
	return (ref.Namespace == dockerNamespace || ref.Namespace == podmanNamespace) && isRandom(id)
}

// layout takes the snapshotter's directory, if a container's layer has shown it. The API does not report it, so
// until then the default places are tried.
func (d *daemon) layout(h *host) runtime.Layout {
	candidates := []string{filepath.Join(h.root, h.driver)}
	if h.snapshotter {
		snapshots, _ := d.snapshots.Load().(string)
		directory := snapshotterPrefix + "." + h.driver
		candidates = []string{snapshots, filepath.Join(h.root, "containerd/daemon", directory), filepath.Join("/var/lib/containerd", directory)}
	}
	layers := h.root
	if i := slices.IndexFunc(candidates, func(path string) bool { _, err := os.Stat(path); return err == nil }); i >= 0 {
		layers = candidates[i]
	}
	return runtime.Layout{Root: h.root, Images: layers, Containers: layers}
}

// snapshotsOf returns the directory of the snapshotter that holds a writable layer, or "".
func snapshotsOf(layer string) string {
	directory, _, found := strings.Cut(layer, "/snapshots/")
	if !found || !strings.HasPrefix(filepath.Base(directory), snapshotterPrefix) {
		return ""
	}
	return directory
}
