package docker

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/types/image"
	"golang.org/x/sys/unix"
)

// fromRegistry reports whether there is evidence that each of an image's tags was pulled.
func (h *host) fromRegistry(details image.InspectResponse) bool {
	tags := named(details.RepoTags)
	var sources []string
	switch {
	case h.podman:
		// Podman makes up a digest for every name, and keeps no note of a later tag.
		return len(tags) == 1 && !strings.HasPrefix(tags[0], "localhost/") && h.cameCompressed(details)
	case h.snapshotter:
		// So does containerd, but Docker notes the pulls since API 1.53.
		if details.Identity != nil {
			for _, pull := range details.Identity.Pull {
				sources = append(sources, pull.Repository, familiar(pull.Repository))
			}
		}
	case details.Metadata.LastTagTime.IsZero(): // A build or "docker tag" sets it, and a pull does not.
		for _, digest := range details.RepoDigests {
			sources = append(sources, repositoryOf(digest))
		}
	}
	return !slices.ContainsFunc(tags, func(tag string) bool { return !slices.Contains(sources, repositoryOf(tag)) })
}

// familiar spells a repository of Docker Hub as its tags do.
func familiar(repository string) string {
	return strings.TrimPrefix(strings.TrimPrefix(repository, "docker.io/library/"), "docker.io/")
}

// cameCompressed reads the manifest that Podman stored. A registry's layers are compressed.
// One that was built, committed or loaded from "docker save" is not, so that its digest is
// that of its contents.
func (h *host) cameCompressed(details image.InspectResponse) bool {
	file, err := os.OpenFile(h.recordOf(hexOf(details.ID)), os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW, 0)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	var manifest struct{ Layers []struct{ Digest string } }
	if json.NewDecoder(io.LimitReader(file, maxDocument)).Decode(&manifest) != nil {
		return false
	}
	for _, layer := range manifest.Layers {
		if slices.Contains(details.RootFS.Layers, layer.Digest) {
			return false
		}
	}
	return len(manifest.Layers) > 0
}

// recordOf names the file that the daemon wrote when the image came.
func (h *host) recordOf(id string) string {
	if h.podman {
		return filepath.Join(h.root, h.driver+"-images", id, "manifest")
	}
	return filepath.Join(h.root, "image", h.driver, "imagedb/content/sha256", id)
}

// arrival returns when an image came or was last tagged, or the zero time.
func (h *host) arrival(id string, tagged time.Time) time.Time {
	if info, err := os.Lstat(h.recordOf(id)); err == nil && info.ModTime().After(tagged) {
		return info.ModTime()
	}
	return tagged
}
