package docker

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/system"
	"google.golang.org/grpc"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/container"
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
	// snapshots is the snapshotter's directory, if containerd has told it.
	snapshots string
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
	described.askContainerd(ctx, func(ctx context.Context, conn *grpc.ClientConn) {
		described.snapshots = container.PluginRoot(ctx, conn, snapshotterPrefix, described.driver)
	})
	d.host.Store(described)
	return described, nil
}

// askContainerd calls ask only if Docker keeps its layers in containerd, and has told where that listens.
func (h *host) askContainerd(ctx context.Context, ask func(context.Context, *grpc.ClientConn)) {
	if !h.snapshotter || h.containerd.Address == "" {
		return
	}
	ctx, hangUp := context.WithTimeout(ctx, inspectTimeout)
	defer hangUp()
	if conn, err := container.Connect(ctx, h.containerd.Address); err == nil {
		ask(ctx, conn)
	}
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

// layout takes the snapshotter's directory from containerd, or else from a container's layer. Docker's API does not
// report it, so without either the default places are tried.
func (d *daemon) layout(h *host) runtime.Layout {
	candidates := []string{filepath.Join(h.root, h.driver)}
	if h.snapshotter {
		snapshots, _ := d.snapshots.Load().(string)
		directory := snapshotterPrefix + "." + h.driver
		candidates = []string{h.snapshots, snapshots, filepath.Join(h.root, "containerd/daemon", directory), filepath.Join("/var/lib/containerd", directory)}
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
