package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/image"
	"github.com/moby/moby/client"

	"github.com/evictd/evictd/internal/gc"
)

// images counts an image that another is built on as in use, since removing it would only untag it.
func (d *daemon) images(ctx context.Context, h *host, containers []listedForGC) (images []gc.Image, err error) {
	asked := time.Now()
	listed, err := d.api.ImageList(ctx, client.ImageListOptions{All: true, Manifests: h.snapshotter})
	if err != nil {
		return nil, fmt.Errorf("list images: %w", err)
	}
	used, running, parents := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, summary := range containers {
		id := hexOf(summary.ImageID)
		used[id], running[id] = true, running[id] || isLive(summary.State)
	}
	for _, summary := range listed.Items {
		parents[hexOf(summary.ParentID)] = true
	}
	pulled, neverNamed := d.pulls.Latest(), map[string]bool{}
	for _, summary := range listed.Items {
		id, tags, digests := hexOf(summary.ID), named(summary.RepoTags), named(summary.RepoDigests)
		if parents[id] && len(tags)+len(digests) == 0 {
			continue // A step of a build, which goes with its last child.
		}
		image := gc.Image{
			ID: summary.ID, Names: slices.Concat(tags, digests), Bytes: summary.Size, Unpacked: unpackedSize(summary),
			InUse: used[id] || parents[id], Dormant: used[id] && !running[id] && !parents[id],
			OnlyBase: parents[id] && !used[id], Pinned: slices.ContainsFunc(tags, isPauseImage),
		}
		// An image that cannot be inspected is of unknown origin.
		details, err := d.api.ImageInspect(ctx, summary.ID)
		if ctx.Err() != nil {
			return nil, fmt.Errorf("inspect image %s: %w", image.Name(), ctx.Err())
		}
		switch {
		case len(tags) == 0:
			var finished bool
			image.Description, finished = d.describeUntagged(ctx, h, summary, details.InspectResponse)
			neverNamed[image.ID] = !finished && len(digests) == 0
		case err != nil:
			image.Local = true
		case h.snapshotter:
			image.Local, image.Confirm = d.originInContainerd(details.InspectResponse)
		default:
			image.Local = !h.fromRegistry(details.InspectResponse)
		}
		image.Layers, image.Created = details.RootFS.Layers, cmp.Or(timeOf(details.Created), time.Unix(summary.Created, 0))
		if image.Pulled = h.pulledAt(id, details.Metadata.LastTagTime); pulled[image.ID].After(image.Pulled) {
			image.Pulled = pulled[image.ID]
		}
		images = append(images, image)
	}
	d.pulls.Prune(images, asked)
	d.markStages(ctx, images, neverNamed, containers)
	return images, ctx.Err()
}

// unpackedSize is zero unless the containerd store has listed the image's manifests.
func unpackedSize(summary image.Summary) (bytes int64) {
	for _, manifest := range summary.Manifests {
		if manifest.ImageData != nil {
			bytes += manifest.ImageData.Size.Unpacked
		}
	}
	return bytes
}

// hexOf drops the algorithm, which Podman gives with some IDs and not with others.
func hexOf(id string) string { return strings.TrimPrefix(id, "sha256:") }

// named drops the "<none>:<none>" and "<none>@<none>" that older APIs list for an image with no name.
func named(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return strings.HasPrefix(name, "<none>") })
}

// repositoryOf drops the tag or digest.
func repositoryOf(name string) string {
	name, _, _ = strings.Cut(name, "@")
	if colon := strings.LastIndex(name, ":"); colon > strings.LastIndex(name, "/") {
		return name[:colon]
	}
	return name
}

// isPauseImage recognizes the sandbox images of Podman's pods and of cri-dockerd.
func isPauseImage(tag string) bool {
	repository := repositoryOf(tag)
	return strings.HasSuffix(repository, "/podman-pause") || strings.HasSuffix(repository, "/pause")
}

// RemoveImage removes by ID, which fails for an image that is in use or has several names (dockerd's
// daemon/images/image_delete.go). So all names but one are removed first, and restored if the image stays.
func (d *daemon) RemoveImage(ctx context.Context, image gc.Image) error {
	if image.BuildCache {
		return d.pruneCache(ctx, image.ID)
	}
	spare, err := d.extraNames(ctx, image)
	var taken []string
	for _, name := range spare {
		if err = d.untag(ctx, image.ID, name); err != nil {
			break
		}
		taken = append(taken, name)
	}
	if err == nil {
		// Only parents that have no name and no other use go along.
		_, err = d.api.ImageRemove(ctx, image.ID, client.ImageRemoveOptions{PruneChildren: true})
	}
	if err == nil || errdefs.IsNotFound(err) {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), autoRemoveTimeout)
	defer cancel()
	for _, name := range taken {
		if _, absent := d.api.ImageInspect(ctx, name); errdefs.IsNotFound(absent) && !strings.Contains(name, "@") {
			_, cause := d.api.ImageTag(ctx, client.ImageTagOptions{Source: image.ID, Target: name})
			err = errors.Join(err, cause)
		}
	}
	return fmt.Errorf("remove the image: %w", err)
}

// extraNames returns all of an image's names but one, if it may still be removed.
func (d *daemon) extraNames(ctx context.Context, image gc.Image) ([]string, error) {
	details, err := d.api.ImageInspect(ctx, image.ID)
	if err != nil {
		return nil, err
	}
	h, err := d.describeHost(ctx)
	if err != nil {
		return nil, err
	}
	tags := named(details.RepoTags)
	if slices.ContainsFunc(tags, func(tag string) bool { return !slices.Contains(image.Names, tag) }) {
		return nil, errors.New("it has just been given a new tag")
	}
	// On Docker a digest counts as a name, unless it goes with a tag in the same repository.
	var names []string
	for _, digest := range named(details.RepoDigests) {
		if !h.podman && !slices.ContainsFunc(tags, func(tag string) bool { return repositoryOf(tag) == repositoryOf(digest) }) {
			names = append(names, digest)
		}
	}
	if names = append(names, tags...); len(names) < 2 {
		return nil, nil
	}
	containers, err := d.listAll(ctx)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(containers, func(c listedForGC) bool { return hexOf(c.ImageID) == hexOf(image.ID) }) {
		return nil, errors.New("a container uses it")
	}
	return names[:len(names)-1], nil
}

// untag removes a name, unless it has moved to another image.
func (d *daemon) untag(ctx context.Context, id, name string) error {
	details, err := d.api.ImageInspect(ctx, name)
	if err == nil && hexOf(details.ID) == hexOf(id) {
		_, err = d.api.ImageRemove(ctx, name, client.ImageRemoveOptions{})
	}
	if errdefs.IsNotFound(err) {
		return nil
	}
	return err
}
