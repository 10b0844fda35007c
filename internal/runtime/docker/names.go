package docker

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/moby/moby/api/types/image"
	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/internal/runtime/container"
)

// StoredName returns the name of Docker's or Podman's container from the daemon's files, for a caller that has its
// OCI bundle and cannot ask. It returns "" if there is none.
func StoredName(bundle, id string) string {
	read := func(path string, into any) bool {
		_, err := container.StatTrusted(path)
		return err == nil && readJSON(path, unix.O_NONBLOCK, into) == nil
	}
	// Podman's bundles are at DRIVER-containers/ID/userdata, below its lists (containers.go in containers/storage).
	if filepath.Base(bundle) == "userdata" {
		for _, list := range []string{"containers.json", "volatile-containers.json"} {
			type stored struct {
				ID    string
				Names []string
			}
			var all []stored
			if read(filepath.Join(bundle, "../..", list), &all) {
				if i := slices.IndexFunc(all, func(c stored) bool { return c.ID == id }); i >= 0 {
					return ownName(all[i].Names)
				}
			}
		}
		return ""
	}
	var spec struct{ Mounts []ociMount }
	var stored struct{ Name string }
	if read(filepath.Join(bundle, "config.json"), &spec) {
		if directory := directoryOf(id, spec.Mounts); directory != "" {
			read(filepath.Join(directory, "config.v2.json"), &stored)
		}
	}
	return nameOf(stored.Name)
}

type ociMount struct{ Source string }

// directoryOf returns where dockerd keeps a container, or "". It mounts /etc/hosts and its like from there.
func directoryOf(id string, mounts []ociMount) string {
	for _, mount := range mounts {
		if directory := filepath.Dir(mount.Source); filepath.Base(directory) == id {
			return directory
		}
	}
	return ""
}

// temporaryName is what Podman's builder calls the image of a step while it commits it.
var temporaryName = regexp.MustCompile(`/[0-9a-f]{64}-tmp:latest$`)

// describeUntagged returns what is known of an image that has no tag: one that it has had, which only Podman
// remembers, or the repository that it was pulled from, or else the title in its labels.
// finished means that it is no stage of a build, since it has had a name or BuildKit has exported it.
func (d *daemon) describeUntagged(ctx context.Context, h *host, summary image.Summary, details image.InspectResponse) (description string, finished bool) {
	var podman struct{ NamesHistory []string }
	if h.podman {
		_, _ = d.call(ctx, http.MethodGet, "/v3.0.0/libpod/images/"+url.PathEscape(hexOf(summary.ID))+"/json", &podman) // The ID will do.
	}
	identity := cmp.Or(details.Identity, &image.Identity{})
	if names := slices.DeleteFunc(podman.NamesHistory, temporaryName.MatchString); len(names) > 0 {
		return "formerly " + names[0], true
	}
	if len(identity.Pull) > 0 {
		return "untagged " + identity.Pull[0].Repository, true
	}
	if title := cmp.Or(summary.Labels["com.docker.compose.service"], summary.Labels["org.opencontainers.image.title"]); title != "" {
		description = "untagged " + title
	}
	// The containerd store gives every image a time of tagging.
	return description, len(identity.Build) > 0 || !h.snapshotter && !details.Metadata.LastTagTime.IsZero()
}
