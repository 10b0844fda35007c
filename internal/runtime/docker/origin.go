package docker

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/distribution/reference"
	"github.com/moby/moby/api/types/events"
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
		return len(tags) == 1 && !strings.HasPrefix(tags[0], "localhost/") && h.hasCompressedLayers(details)
	case details.Metadata.LastTagTime.IsZero(): // A build or tag sets it (daemon/images/image_tag.go), and a pull does not.
		for _, digest := range details.RepoDigests {
			sources = append(sources, repositoryOf(digest))
		}
	}
	return !slices.ContainsFunc(tags, func(tag string) bool { return !slices.Contains(sources, repositoryOf(tag)) })
}

// originInContainerd replaces fromRegistry on the containerd store, where every name has a digest. Docker's record
// of a pull proves nothing, since BuildKit writes one for any base image. It only shows that a registry is worth
// asking.
func (d *daemon) originInContainerd(details image.InspectResponse) (local bool, confirm func(context.Context) error) {
	identity := cmp.Or(details.Identity, &image.Identity{})
	unseen := slices.DeleteFunc(named(details.RepoTags), func(tag string) bool { return d.pulls.Seen(details.ID, tag) })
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

// hasCompressedLayers reads the manifest that Podman stored. A registry's layers are compressed. A layer that was
// built, committed or loaded from "docker save" is not, so its digest equals that of its contents.
func (h *host) hasCompressedLayers(details image.InspectResponse) bool {
	var manifest struct{ Layers []struct{ Digest string } }
	if readJSON(h.imageRecord(hexOf(details.ID)), unix.O_NONBLOCK|unix.O_NOFOLLOW, &manifest) != nil {
		return false
	}
	for _, layer := range manifest.Layers {
		if slices.Contains(details.RootFS.Layers, layer.Digest) {
			return false
		}
	}
	return len(manifest.Layers) > 0
}

// imageRecord returns the file that the daemon wrote when it stored the image.
func (h *host) imageRecord(id string) string {
	if h.podman {
		return filepath.Join(h.root, h.driver+"-images", id, "manifest")
	}
	return filepath.Join(h.root, "image", h.driver, "imagedb/content/sha256", id)
}

// pulledAt returns when an image was stored or last tagged, or the zero time.
func (h *host) pulledAt(id string, tagged time.Time) time.Time {
	if info, err := os.Lstat(h.imageRecord(id)); err == nil && info.ModTime().After(tagged) {
		return info.ModTime()
	}
	return tagged
}

const (
	// pullBacklog bounds the pulls that wait to be looked into. One beyond it counts as not seen.
	pullBacklog = 256
	// pullTimeout is generous, as a daemon that pulls is busy and only the next pull waits.
	pullTimeout = 30 * time.Second
)

// followPulls records the pulls in its own goroutine, so that no container's event waits for them.
func (d *daemon) followPulls(ctx context.Context, pulls <-chan events.Message) {
	for event := range pulls {
		d.notePull(ctx, event.Actor.ID, time.Unix(0, event.TimeNano))
	}
}

// notePull finds the image that a pull brought, since the event has only the name. If that
// image has been tagged since, the name may have moved to it from the one that was pulled. That matters only
// on the containerd store, where the note is evidence. Elsewhere it dates a pull that found the image up to date.
func (d *daemon) notePull(ctx context.Context, name string, pulled time.Time) {
	ctx, cancel := context.WithTimeout(ctx, pullTimeout)
	defer cancel()
	h, err := d.describeHost(ctx)
	if err != nil {
		return
	}
	details, err := d.api.ImageInspect(ctx, name)
	if tagged := details.Metadata.LastTagTime; err == nil && (!h.snapshotter || !tagged.IsZero() && !tagged.After(pulled)) {
		d.pulls.Note(time.Now(), details.ID, name)
	}
}
