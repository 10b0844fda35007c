package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	api "github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/client"

	"github.com/evictd/evictd/internal/gc"
	"github.com/evictd/evictd/internal/runtime/buildkit"
	"github.com/evictd/evictd/internal/runtime/container"
	"github.com/evictd/evictd/pod"
)

// abandonedAfter is the age at which a container that was never started counts as dead.
const abandonedAfter = time.Hour

func (d *daemon) Inventory(ctx context.Context) (gc.Inventory, error) {
	h, err := d.describeHost(ctx)
	if err != nil {
		return gc.Inventory{}, err
	}
	containers, err := d.listAll(ctx)
	if err != nil {
		return gc.Inventory{}, err
	}
	layout := d.layout(h)
	inventory := gc.Inventory{ImageDirectory: layout.Images, ContainerDirectory: layout.Containers}
	for _, summary := range containers {
		inventory.Kubelet = inventory.Kubelet || container.OwnedByKubelet(summary.Labels)
		if hasProcesses(summary.State) || !d.isDisposable(summary) {
			continue
		}
		// One that cannot be inspected is spared.
		asking, cancel := context.WithTimeout(ctx, inspectTimeout)
		created, dead, err := d.isGarbage(asking, h, summary.ID)
		cancel()
		if err == nil && dead {
			inventory.Dead = append(inventory.Dead, deadContainer(h, summary, created))
		}
	}
	// An older dockerd sizes every volume to list the build cache, so that is done only if it is wanted.
	if inventory.Images, err = d.images(ctx, h, containers); err != nil || h.podman || !d.env.Settings().GC.BuildCache {
		return inventory, err
	}
	// It also refuses to do so twice at once, which must not keep the images from going.
	cache, err := d.buildCache(ctx, h)
	inventory.Images, inventory.Incomplete = append(inventory.Images, cache...), err
	return inventory, ctx.Err()
}

// listedForGC adds what only collection needs of a container in a list.
type listedForGC struct {
	listed
	// Image is what it was made from, or the ID if that name has moved on.
	Image, ImageID string
	Created        int64
}

func (d *daemon) listAll(ctx context.Context) (all []listedForGC, err error) {
	if err := d.get(ctx, "/containers/json", url.Values{"all": {"1"}}, &all); err != nil {
		return nil, fmt.Errorf("list containers: %w", err)
	}
	return all, nil
}

// isDisposable goes by what a list shows, which saves inspecting the others.
func (d *daemon) isDisposable(summary listedForGC) bool {
	return len(summary.Names) > 0 && container.Disposable(d.env.Settings(), container.Found{Name: ownName(summary.Names), Labels: summary.Labels})
}

// ownName skips the names, such as "/web/db", that links from other containers add.
func ownName(names []string) string {
	for _, name := range names {
		if name = nameOf(name); !strings.Contains(name, "/") {
			return name
		}
	}
	return ""
}

// deadContainer groups by Compose service, or else by image, since a job's name is seldom used twice.
func deadContainer(h *host, summary listedForGC, created time.Time) gc.Container {
	name, group := ownName(summary.Names), summary.Image
	if service := summary.Labels["com.docker.compose.service"]; service != "" {
		group = summary.Labels["com.docker.compose.project"] + "/" + service
	}
	return gc.Container{
		ID: summary.ID, Pod: pod.Ref{Namespace: h.namespace(), Name: name}, Name: name, Group: cmp.Or(group, summary.ImageID),
		Created: cmp.Or(created, time.Unix(summary.Created, 0)), PodEnded: true, Disposable: true,
	}
}

// isGarbage reports whether a container is disposable and has ended for good, and when it was
// created: a list has whole seconds, which cannot order quick jobs.
func (d *daemon) isGarbage(ctx context.Context, h *host, id string) (created time.Time, garbage bool, err error) {
	details, found, err := d.inspectFully(ctx, h, id)
	if err != nil {
		return created, false, err
	}
	garbage = !container.OwnedByKubelet(found.Labels) && container.Disposable(d.env.Settings(), found) && hasEnded(details, time.Now())
	return timeOf(details.Created), garbage, nil
}

func hasEnded(details api.InspectResponse, now time.Time) bool {
	switch state := details.State; state.Status {
	case api.StateExited, api.StateDead, stateStopped:
		since := now.Sub(timeOf(state.FinishedAt))
		if details.HostConfig.AutoRemove {
			return since > autoRemoveTimeout
		}
		// Podman has no state for a container that it is about to restart.
		return details.HostConfig.RestartPolicy.IsNone() || since > restartWindow
	case api.StateCreated:
		created := timeOf(details.Created)
		return !created.IsZero() && now.Sub(created) > abandonedAfter
	default:
		return false
	}
}

func (d *daemon) RemoveContainer(ctx context.Context, dead gc.Container) error {
	h, err := d.describeHost(ctx)
	if err != nil {
		return err
	}
	switch _, garbage, err := d.isGarbage(ctx, h, dead.ID); {
	case errdefs.IsNotFound(err):
		return nil
	case err != nil:
		return err
	case !garbage:
		return errors.New("it has been started or renamed")
	}
	return d.remove(ctx, dead.ID)
}

// buildCache leaves out the entries that an image shares, whose removal frees nothing. With the containerd
// store that cannot be told, as a stage that no image has is listed as shared too.
func (d *daemon) buildCache(ctx context.Context, h *host) (entries []gc.Image, err error) {
	usage, err := d.diskUsage(ctx, system.BuildCacheObject)
	if err != nil {
		return nil, fmt.Errorf("list the build cache: %w", err)
	}
	for _, record := range usage.BuildCache {
		if record.Shared && !h.snapshotter {
			continue
		}
		if record.Parent != "" {
			record.Parents = []string{record.Parent}
		}
		entries = append(entries, gc.Image{
			ID: record.ID, Parents: record.Parents, Description: buildkit.Redact(record.Description), Bytes: record.Size,
			Pulled: record.CreatedAt, Used: record.LastUsedAt, InUse: record.InUse, BuildCache: true,
		})
	}
	return entries, nil
}

func (d *daemon) pruneCache(ctx context.Context, id string) error {
	// dockerd matches the ID as a regular expression (daemon/internal/builder-next/builder.go), so an odd one
	// could match every entry.
	if id == "" || strings.Trim(id, "0123456789abcdefghijklmnopqrstuvwxyz") != "" {
		return fmt.Errorf("%.80q is not the ID of a build cache entry", id)
	}
	result, err := d.api.BuildCachePrune(ctx, client.BuildCachePruneOptions{All: true, Filters: client.Filters{}.Add("id", id)})
	if err != nil {
		return fmt.Errorf("prune the entry: %w", err)
	}
	if !slices.Contains(result.Report.CachesDeleted, id) {
		return errors.New("the entry was not pruned: another may be built on it")
	}
	return nil
}
