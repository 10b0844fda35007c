package cri

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	criapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/container"
	"github.com/evictd/evictd/internal/sys/logtail"
	"github.com/evictd/evictd/stats"
)

// daemon is the [container.Daemon] of the sandboxes that no kubelet owns.
type daemon struct {
	*Client
	env runtime.Env
}

func (d daemon) List(ctx context.Context) (listing container.Listing, err error) {
	sandboxes, err := d.sandboxes(ctx, Sandbox.isPod)
	if err != nil {
		return listing, err
	}
	for _, s := range sandboxes {
		for _, c := range s.Containers {
			d.env.ImageUsed(c.ImageID)
		}
		if s.isPod() {
			listing.Pods = append(listing.Pods, s.found())
		}
	}
	listing.Layout, err = d.Layout(ctx)
	return listing, err
}

// isPod counts a sandbox whose pause process has died, since its containers can run on.
func (s Sandbox) isPod() bool {
	return !s.ownedByKubelet() && (s.Ready || slices.ContainsFunc(s.Containers, func(c Container) bool { return c.Running }))
}

// found describes a pod that is not Supervised: CRI restarts nothing. The kill thus comes
// before the stop, which hangs for as long as a writer takes every free block.
func (s Sandbox) found() container.Found {
	found := container.Found{
		ID: s.ID, Started: s.Created, Name: s.Pod.Name, Namespace: s.Pod.Namespace, Labels: s.Labels, Grace: container.DefaultGrace,
		HostPorts: s.HostPorts,
	}
	if s.Cgroup != "" {
		found.Cgroups = []string{s.Cgroup}
	}
	unlimited := false
	for _, c := range s.Containers {
		own, _ := container.Describe(container.Found{Labels: c.Labels})
		found.Protected = found.Protected || !own.Evictable()
		found.Directories = append(found.Directories, c.directories()...)
		if c.Cgroup == "" {
			continue
		}
		found.Cgroups, found.Images = append(found.Cgroups, c.Cgroup), append(found.Images, c.ImageID)
		found.Requests.Memory += min(c.MemoryLimit, maxMemoryLimit)
		unlimited = unlimited || c.MemoryLimit == 0
		if c.LogPath != "" {
			found.Logs = append(found.Logs, logtail.Log{Container: c.Name, Path: c.LogPath})
		}
	}
	if !unlimited {
		found.Limits.Memory = found.Requests.Memory
	}
	return found
}

// maxMemoryLimit keeps the sum of a pod's limits from overflowing.
const maxMemoryLimit = 1 << 50

func (c Container) directories() (directories []stats.Directory) {
	if c.Layer != "" {
		directories = append(directories, stats.Directory{Path: c.Layer, Resolve: true, Kind: stats.KindLayer, Name: c.Name})
	}
	for _, volume := range c.Volumes {
		directories = append(directories, stats.Directory{Path: volume, Resolve: true, Kind: stats.KindLayer, Name: c.Name})
	}
	if c.LogPath != "" {
		directories = append(directories, stats.Directory{Path: c.LogPath, Resolve: true, Kind: stats.KindLogs, Name: c.Name, Kept: c.logStays})
	}
	return directories
}

// Stop stops the containers first, all at once, since stopping a sandbox gives no grace.
func (d daemon) Stop(ctx context.Context, victim runtime.Victim) error {
	if victim.Grace > 0 {
		if err := d.stopContainers(ctx, victim.ID, victim.Grace); err != nil {
			return err
		}
	}
	_, err := d.runtime.StopPodSandbox(ctx, &criapi.StopPodSandboxRequest{PodSandboxId: victim.ID})
	if err = unlessGone(err, "stop the sandbox"); err == nil {
		KillAbandonedShims([]string{victim.ID})
	}
	return err
}

func (d daemon) stopContainers(ctx context.Context, sandbox string, grace time.Duration) error {
	reply, err := d.runtime.ListContainers(ctx, &criapi.ListContainersRequest{Filter: &criapi.ContainerFilter{PodSandboxId: sandbox}})
	if err != nil {
		return fmt.Errorf("list the containers of the sandbox: %w", err)
	}
	ids := make([]string, len(reply.GetContainers()))
	for i, c := range reply.GetContainers() {
		ids[i] = c.GetId()
	}
	return d.StopContainers(ctx, ids, grace)
}

// StopContainers sends each its stop signal at once, and returns when all have ended.
func (c *Client) StopContainers(ctx context.Context, ids []string, grace time.Duration) error {
	// Rounding up leaves the end of the grace to the agent.
	seconds := int64((grace + time.Second - 1) / time.Second)
	var stops sync.WaitGroup
	failures := make([]error, len(ids))
	for i, id := range ids {
		stops.Go(func() {
			_, err := c.runtime.StopContainer(ctx, &criapi.StopContainerRequest{ContainerId: id, Timeout: seconds})
			failures[i] = unlessGone(err, "stop container "+id)
		})
	}
	stops.Wait()
	return errors.Join(failures...)
}

func (d daemon) Remove(ctx context.Context, victim runtime.Victim) error {
	sandboxes, err := d.sandboxes(ctx, everySandbox)
	i := slices.IndexFunc(sandboxes, func(s Sandbox) bool { return s.ID == victim.ID })
	// The settings may have changed since the eviction began.
	if i < 0 || !container.Disposable(d.env.Settings(), sandboxes[i].found()) {
		return err
	}
	// The logs go first: afterwards nothing names them, and on a full disk the runtime needs the room.
	logErr := removeLogs(sandboxes[i].Containers, sandboxes)
	if err := d.removeSandbox(ctx, victim.ID); err != nil {
		return errors.Join(logErr, err)
	}
	var layers []string
	for _, c := range sandboxes[i].Containers {
		layers = append(layers, c.Layer) // One that is unknown counts as gone.
	}
	return errors.Join(logErr, AwaitCleared(ctx, layers))
}
