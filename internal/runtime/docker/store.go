package docker

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	api "github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/evictd/evictd/internal/gc"
	"github.com/evictd/evictd/internal/runtime/container"
	"github.com/evictd/evictd/pod"
)

// abandonedAfter is the age at which a container that was never started counts as dead.
const abandonedAfter = time.Hour

// Store implements [gc.Store].
type Store struct {
	Daemon *Daemon
	// Disposable returns the patterns that are in effect.
	Disposable func() container.Patterns
	// BuildCache reports whether that is wanted. An older dockerd sizes every volume to list it.
	BuildCache func() bool
}

// Inventory implements [gc.Store].
func (s Store) Inventory(ctx context.Context) (gc.Inventory, error) {
	h, err := s.Daemon.describeHost(ctx)
	if err != nil {
		return gc.Inventory{}, err
	}
	containers, err := s.Daemon.listAll(ctx)
	if err != nil {
		return gc.Inventory{}, err
	}
	layout := h.layout(s.Daemon.snapshotter())
	inventory := gc.Inventory{ImageDirectory: layout.Images, ContainerDirectory: layout.Containers}
	patterns := s.Disposable()
	for _, summary := range containers {
		inventory.Kubelet = inventory.Kubelet || container.OwnedByKubelet(summary.Labels)
		if hasProcesses(summary.State) || len(summary.Names) == 0 ||
			!patterns.Disposable(container.Found{Name: ownName(summary.Names), Labels: summary.Labels}) {
			continue
		}
		// One that cannot be inspected is spared.
		asking, cancel := context.WithTimeout(ctx, inspectTimeout)
		created, dead, err := s.isGarbage(asking, h, summary.ID)
		cancel()
		if err == nil && dead {
			inventory.Dead = append(inventory.Dead, deadContainer(h, summary, created))
		}
	}
	if inventory.Images, err = s.Daemon.images(ctx, h, containers); err != nil || h.podman || !s.BuildCache() {
		return inventory, err
	}
	cache, err := s.Daemon.buildCache(ctx)
	inventory.Images = append(inventory.Images, cache...)
	return inventory, err
}

func (d *Daemon) listAll(ctx context.Context) ([]api.Summary, error) {
	listed, err := d.api.ContainerList(ctx, client.ContainerListOptions{All: true})
	if err != nil {
		return nil, fmt.Errorf("list containers: %w", err)
	}
	return listed.Items, nil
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
func deadContainer(h *host, summary api.Summary, created time.Time) gc.Container {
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
func (s Store) isGarbage(ctx context.Context, h *host, id string) (created time.Time, garbage bool, err error) {
	details, found, err := s.Daemon.inspectFully(ctx, h, id)
	if err != nil {
		return created, false, err
	}
	garbage = !found.Protected && !container.OwnedByKubelet(found.Labels) && s.Disposable().Disposable(found) && hasEnded(details, time.Now())
	return timeOf(details.Created), garbage, nil
}

func hasEnded(details api.InspectResponse, now time.Time) bool {
	switch state := details.State; state.Status {
	case api.StateExited, api.StateDead, stateStopped:
		since := now.Sub(timeOf(state.FinishedAt))
		if details.HostConfig.AutoRemove {
			return since > autoRemovePatience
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

// RemoveContainer implements [gc.Store].
func (s Store) RemoveContainer(ctx context.Context, dead gc.Container) error {
	h, err := s.Daemon.describeHost(ctx)
	if err != nil {
		return err
	}
	switch _, garbage, err := s.isGarbage(ctx, h, dead.ID); {
	case errdefs.IsNotFound(err):
		return nil
	case err != nil:
		return err
	case !garbage:
		return fmt.Errorf("container %.12s has been started or renamed", dead.ID)
	}
	return s.Daemon.remove(ctx, dead.ID)
}

// RemoveImage implements [gc.Store].
func (s Store) RemoveImage(ctx context.Context, image gc.Image) error {
	if image.BuildCache {
		return s.Daemon.pruneCache(ctx, image.ID)
	}
	return s.Daemon.removeImage(ctx, image)
}
