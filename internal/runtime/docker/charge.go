package docker

import (
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	api "github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"google.golang.org/grpc"

	"github.com/evictd/evictd/internal/runtime/container"
	"github.com/evictd/evictd/internal/sys/logtail"
	"github.com/evictd/evictd/stats"
)

// volume is one that a container may write to.
type volume struct {
	name, path string
	// destination is where the container has it.
	destination string
	// anonymous means that it was made for this container, and goes with it under --rm.
	anonymous bool
	// shared stays set for the container's run. If the volume were charged once the other writer had ended, its
	// whole size would look like sudden growth.
	shared bool
}

// label calls a volume whose name is random by its place in the container.
func (v volume) label() string {
	if isRandom(v.name) {
		return v.destination
	}
	return v.name
}

// isRandom recognizes the name that both daemons make up (dockerd's daemon/volume/service/service.go).
func isRandom(name string) bool {
	return len(name) == 64 && strings.Trim(name, "0123456789abcdef") == ""
}

// layerOf returns the writable layer, or "" if the storage driver is not an overlay.
func layerOf(ctx context.Context, h *host, details api.InspectResponse, runs bool) (layer string) {
	if driver := details.GraphDriver; driver != nil {
		layer = driver.Data["UpperDir"]
	}
	if layer == "" && runs {
		layer = container.UpperDir(details.State.Pid)
	}
	if layer == "" { // dockerd does not report a snapshot's place, and a run may be too short for its mounts to be read.
		h.askContainerd(ctx, func(ctx context.Context, conn *grpc.ClientConn) {
			layer = container.SnapshotDirectory(ctx, conn, h.containerd.Namespaces.Containers, h.driver, details.ID)
		})
	}
	return layer
}

// layerAndLogs returns a container's layer and logs.
func layerAndLogs(h *host, details api.InspectResponse, layer string) (directories []stats.Directory, logs []logtail.Log) {
	name := nameOf(details.Name)
	charge := func(kind, path string, kept bool) {
		if filepath.IsAbs(path) {
			directories = append(directories, stats.Directory{Path: path, Resolve: true, Kind: kind, Name: name, Kept: kept})
		}
	}
	charge(stats.KindLayer, layer, false)
	if h.podman { // It leaves a log that --log-opt path put elsewhere.
		charge(stats.KindLogs, details.LogPath, !strings.HasPrefix(details.LogPath, h.root+"/"))
	} else { // Here are the rotated files too, and those of the local driver.
		charge(stats.KindLogs, filepath.Join(h.root, "containers", details.ID), false)
	}
	// Podman says json-file for its k8s-file, and writes CRI's format under either name.
	if filepath.IsAbs(details.LogPath) && (h.podman || details.HostConfig.LogConfig.Type == "json-file") {
		logs = []logtail.Log{{Container: name, Path: details.LogPath, JSON: !h.podman}}
	}
	return directories, logs
}

// volumesOf leaves out the volumes of plugins, and those that stand for a device, a share
// or a host path. One that cannot be inspected is returned, with the error, as shared: it is
// then charged neither to this container nor to another that writes to it.
func (d *daemon) volumesOf(ctx context.Context, details api.InspectResponse) (volumes []volume, failure error) {
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	for _, point := range details.Mounts {
		if point.Type != mount.TypeVolume || !point.RW || point.Driver != "local" || !filepath.IsAbs(point.Source) {
			continue
		}
		v := volume{name: point.Name, path: point.Source, destination: point.Destination, anonymous: isAnonymous(point.Name, details)}
		var answer struct{ Options map[string]string }
		err := d.get(ctx, "/volumes/"+url.PathEscape(point.Name), nil, &answer)
		if v.shared = err != nil; v.shared {
			failure = fmt.Errorf("inspect volume %.80q: %w", v.label(), err)
		}
		known := slices.ContainsFunc(volumes, func(v volume) bool { return v.name == point.Name })
		if !known && answer.Options["device"] == "" {
			volumes = append(volumes, v)
		}
	}
	slices.SortFunc(volumes, func(a, b volume) int { return strings.Compare(a.name, b.name) })
	return volumes, failure
}

// isAnonymous holds for a random name, unless the container asked for the volume by that name or may have it from
// another container.
func isAnonymous(name string, details api.InspectResponse) bool {
	settings := details.HostConfig
	return isRandom(name) && len(settings.VolumesFrom) == 0 &&
		!slices.ContainsFunc(settings.Mounts, func(m mount.Mount) bool { return m.Source == name }) &&
		// Podman lists anonymous volumes among the binds, with the options that it chose.
		!slices.ContainsFunc(settings.Binds, func(bind string) bool {
			return strings.HasPrefix(bind, name+":") && !strings.Contains(bind, "rbind")
		})
}

// withVolumes charges each volume to its only writer. A named one is not ephemeral, so it
// is left out where it would count against a limit on ephemeral storage.
func withVolumes(runs map[string]*run) []container.Found {
	writers := map[string]int{}
	for _, r := range runs {
		for _, v := range r.volumes {
			writers[v.name]++
		}
	}
	pods := make([]container.Found, 0, len(runs))
	for _, r := range runs {
		found := r.found
		found.Directories = slices.Clone(found.Directories)
		described, _ := container.Describe(found) // The tracker reports a bad label.
		for i := range r.volumes {
			v := &r.volumes[i]
			if v.shared = v.shared || writers[v.name] > 1; v.shared || !v.anonymous && described.Limits.EphemeralStorage > 0 {
				continue
			}
			found.Directories = append(found.Directories, stats.Directory{
				Path: v.path, Resolve: true, Kind: stats.KindVolume, Name: v.label(), Kept: !v.anonymous || !found.AutoRemove,
			})
		}
		pods = append(pods, found)
	}
	return pods
}
