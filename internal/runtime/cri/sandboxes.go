package cri

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	criapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/evictd/evictd/internal/runtime/container"
	"github.com/evictd/evictd/pod"
)

// Sandbox is a pod's sandbox, ready or stopped.
type Sandbox struct {
	ID string
	// Pod has the UID that the sandbox's creator gave it.
	Pod     pod.Ref
	Created time.Time
	Ready   bool
	// Labels has the annotations too.
	Labels map[string]string
	// Details are those of the pause process.
	Details
	// Containers has the dead ones too, oldest first.
	Containers []Container
}

// Container is a container of a sandbox, running or not.
type Container struct {
	ID, Name string
	Created  time.Time
	// A container that has yet to start, or whose state is unknown, is neither.
	Running, Exited bool
	// ImageID is the image's ID on containerd. Another runtime may give a digest.
	ImageID string
	Labels  map[string]string
	Details

	unstarted bool
}

// KubeletSandboxes returns a kubelet's sandboxes by the UID of their pod, oldest first.
// For a static pod that is the kubelet's own UID, not that of the mirror pod.
func (c *Client) KubeletSandboxes(ctx context.Context) (map[string][]Sandbox, error) {
	sandboxes, err := c.sandboxes(ctx, Sandbox.ownedByKubelet)
	byUID := map[string][]Sandbox{}
	for _, s := range sandboxes {
		if s.ownedByKubelet() {
			byUID[s.Pod.UID] = append(byUID[s.Pod.UID], s)
		}
	}
	return byUID, err
}

func (s Sandbox) ownedByKubelet() bool {
	return container.OwnedByKubelet(s.Labels) ||
		slices.ContainsFunc(s.Containers, func(c Container) bool { return container.OwnedByKubelet(c.Labels) })
}

func everySandbox(Sandbox) bool { return true }

// sandboxes returns all that there are, oldest first, with the details of those wanted.
func (c *Client) sandboxes(ctx context.Context, wanted func(Sandbox) bool) ([]Sandbox, error) {
	// In this order a container lacks its sandbox only if both have been removed.
	containers, err := c.runtime.ListContainers(ctx, &criapi.ListContainersRequest{})
	if err != nil {
		return nil, fmt.Errorf("list containers: %w", err)
	}
	listed, err := c.runtime.ListPodSandbox(ctx, &criapi.ListPodSandboxRequest{})
	if err != nil {
		return nil, fmt.Errorf("list sandboxes: %w", err)
	}

	members := map[string][]Container{}
	for _, item := range containers.GetContainers() {
		members[item.GetPodSandboxId()] = append(members[item.GetPodSandboxId()], containerOf(item))
	}
	sandboxes := make([]Sandbox, 0, len(listed.GetItems()))
	for _, item := range listed.GetItems() {
		metadata, own := item.GetMetadata(), members[item.GetId()]
		slices.SortFunc(own, func(a, b Container) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID)) })
		sandboxes = append(sandboxes, Sandbox{
			ID: item.GetId(), Pod: pod.Ref{Name: metadata.GetName(), Namespace: metadata.GetNamespace(), UID: metadata.GetUid()},
			Created: time.Unix(0, item.GetCreatedAt()), Ready: item.GetState() == criapi.PodSandboxState_SANDBOX_READY,
			Labels: container.Merged(item.GetAnnotations(), item.GetLabels()), Containers: own,
		})
	}
	slices.SortFunc(sandboxes, func(a, b Sandbox) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID)) })
	c.detail(ctx, sandboxes, wanted)
	if err := ctx.Err(); err != nil {
		return nil, fmt.Errorf("inspect containers: %w", err)
	}
	return sandboxes, nil
}

func containerOf(item *criapi.Container) Container {
	return Container{
		ID: item.GetId(), Name: item.GetMetadata().GetName(), Created: time.Unix(0, item.GetCreatedAt()),
		Running: item.GetState() == criapi.ContainerState_CONTAINER_RUNNING, Exited: item.GetState() == criapi.ContainerState_CONTAINER_EXITED,
		ImageID: cmp.Or(item.GetImageId(), item.GetImageRef()), Labels: container.Merged(item.GetAnnotations(), item.GetLabels()),
		unstarted: item.GetState() == criapi.ContainerState_CONTAINER_CREATED,
	}
}
