package docker

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/distribution/reference"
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
	case details.Metadata.LastTagTime.IsZero(): // A build or "docker tag" sets it, and a pull does not.
		for _, digest := range details.RepoDigests {
			sources = append(sources, repositoryOf(digest))
		}
	}
	return !slices.ContainsFunc(tags, func(tag string) bool { return !slices.Contains(sources, repositoryOf(tag)) })
}

// originInContainerd stands in for fromRegistry with the containerd store, where every name
// has a digest. Docker's record of a pull is no evidence either: BuildKit writes one for any
// image that it takes as a base. It only shows that a registry is worth asking.
func (d *Daemon) originInContainerd(details image.InspectResponse) (local bool, confirm func(context.Context) error) {
	identity := cmp.Or(details.Identity, &image.Identity{})
	unseen := slices.DeleteFunc(named(details.RepoTags), func(tag string) bool { return d.config.Pulls.Seen(details.ID, tag) })
	switch {
	case len(identity.Build) > 0 || slices.ContainsFunc(unseen, func(tag string) bool { return !recordsPull(identity, tag) }):
		return true, nil
	case len(unseen) > 0:
		return false, func(ctx context.Context) error { return d.confirm(ctx, details.ID, unseen) }
	default:
		return false, nil
	}
}

// recordsPull reports whether Docker has a record for a tag's repository. It may lack the port.
func recordsPull(identity *image.Identity, tag string) bool {
	parsed, err := reference.ParseNormalizedNamed(tag)
	if err != nil {
		return false
	}
	registry := url.URL{Host: reference.Domain(parsed)}
	// Docker takes a host with neither dot nor port for a namespace of Docker Hub.
	portless := registry.Hostname() + "/" + reference.Path(parsed)
	spellings := []string{parsed.Name(), portless, "docker.io/" + portless}
	return slices.ContainsFunc(identity.Pull, func(pull image.PullIdentity) bool { return slices.Contains(spellings, pull.Repository) })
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
