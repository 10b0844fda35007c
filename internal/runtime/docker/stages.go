package docker

import (
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	api "github.com/moby/moby/api/types/container"

	"github.com/evictd/evictd/internal/gc"
)

// longestGap is how long a build may show no sign of life, as while it pulls the base of its next stage.
const longestGap = 10 * time.Minute

// markStages marks the images that a build may still copy from. Podman and Docker's classic builder keep a finished
// stage as an image that nothing refers to (https://github.com/moby/moby/issues/39547). It may be an old one from the
// cache, so during a build that goes for every image that never had a name.
func (d *daemon) markStages(ctx context.Context, images []gc.Image, neverNamed map[string]bool, containers []listedForGC) {
	if !slices.ContainsFunc(images, func(image gc.Image) bool { return neverNamed[image.ID] && !image.InUse }) {
		return
	}
	var newest gc.Image
	for _, image := range images {
		if isRecent(image.Created) && image.Created.After(newest.Created) {
			newest = image
		}
	}
	// Each step leaves an image, and only the last is given a name.
	building := neverNamed[newest.ID] || slices.ContainsFunc(containers, func(c listedForGC) bool { return d.isBuildStep(ctx, c) })
	for i, image := range images {
		images[i].Stage = neverNamed[image.ID] && (building || isRecent(image.Created))
	}
}

func isRecent(instant time.Time) bool {
	age := time.Since(instant)
	return age >= 0 && age < longestGap
}

// isBuildStep recognizes a container of the classic builder, which is made from an ID and has no log (dockerd's
// builder/dockerfile/internals.go). One that has exited may still be being committed. In doubt it is one.
func (d *daemon) isBuildStep(ctx context.Context, summary listedForGC) bool {
	if !strings.HasPrefix(summary.Image, "sha256:") {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	var details struct {
		Created    string
		State      struct{ FinishedAt string }
		Config     struct{ Image string }
		HostConfig struct{ LogConfig api.LogConfig }
	}
	if d.get(ctx, "/containers/"+url.PathEscape(summary.ID)+"/json", nil, &details) != nil {
		return true
	}
	return details.Config.Image == summary.Image && details.HostConfig.LogConfig.Type == "none" &&
		(hasProcesses(summary.State) || isRecent(timeOf(details.Created)) || isRecent(timeOf(details.State.FinishedAt)))
}
