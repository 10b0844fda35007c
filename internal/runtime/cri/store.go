package cri

import (
	"context"
	"errors"
	"slices"
	"time"

	criapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/evictd/evictd/internal/gc"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/container"
)

const inventoryTimeout = 30 * time.Second

var errNotGarbage = errors.New("it is in use or protected")

// Store is a runtime's [gc.Store].
type Store struct {
	Client *Client
	// ImagesOnly offers no container.
	ImagesOnly bool
	// Settings returns those in effect. ImagesOnly needs none.
	Settings func() *runtime.Settings
}

// Inventory implements [gc.Store].
func (s Store) Inventory(ctx context.Context) (gc.Inventory, error) {
	ctx, cancel := context.WithTimeout(ctx, inventoryTimeout)
	defer cancel()
	layout, err := s.Client.Layout(ctx)
	if err != nil {
		return gc.Inventory{}, err
	}
	sandboxes, err := s.Client.sandboxes(ctx, everySandbox)
	if err != nil {
		return gc.Inventory{}, err
	}
	inventory := gc.Inventory{ImageDirectory: layout.Images, ContainerDirectory: layout.Containers, Packed: true}
	for _, sandbox := range sandboxes {
		inventory.Dead = append(inventory.Dead, s.dead(sandbox)...)
		inventory.Kubelet = inventory.Kubelet || sandbox.ownedByKubelet()
	}
	inventory.Images, err = s.Client.listImages(ctx, sandboxes)
	setPullTimes(inventory.Images, inventory.ImageDirectory)
	return inventory, err
}

// dead returns what may be removed of a sandbox.
func (s Store) dead(sandbox Sandbox) (dead []gc.Container) {
	if s.ImagesOnly || sandbox.ownedByKubelet() {
		return nil
	}
	found, ended := sandbox.found(), !sandbox.isPod()
	if container.Spared(s.Settings(), found) {
		return nil
	}
	ref, disposable := sandbox.Pod, container.Disposable(s.Settings(), found)
	ref.UID = container.UIDOf(found)
	if ended && len(sandbox.Containers) == 0 {
		return []gc.Container{{ID: sandbox.ID, Pod: ref, Name: sandbox.Pod.Name, Created: sandbox.Created, PodEnded: true, Disposable: disposable, Sandbox: true}}
	}
	for _, c := range sandbox.Containers {
		if c.Exited || c.unstarted && ended {
			dead = append(dead, gc.Container{ID: c.ID, Pod: ref, Name: c.Name, Created: c.Created, PodEnded: ended, Disposable: disposable})
		}
	}
	return dead
}

// Survey implements [gc.Surveyor]. CRI gives no size for a container that has exited.
func (s Store) Survey(ctx context.Context) ([]gc.Remainder, error) {
	if s.ImagesOnly {
		return nil, nil
	}
	sandboxes, err := s.Client.sandboxes(ctx, everySandbox)
	var spared []gc.Item
	for _, sandbox := range sandboxes {
		for _, c := range sandbox.Containers {
			if c.Exited && !sandbox.ownedByKubelet() && container.Spared(s.Settings(), sandbox.found()) {
				spared = append(spared, gc.Item{Name: sandbox.Pod.String() + "/" + c.Name})
			}
		}
	}
	left := gc.Remainder{Kind: gc.KindContainer, Why: "stopped, and kept by a label or a rule", Remedy: "removing the pod with the runtime's own command"}
	return []gc.Remainder{left.Of(spared)}, err
}

// RemoveContainer implements [gc.Store]. It checks the container again, since containerd would kill one that runs
// (internal/cri/server/container_remove.go).
func (s Store) RemoveContainer(ctx context.Context, target gc.Container) error {
	sandboxes, err := s.Client.sandboxes(ctx, everySandbox)
	for _, sandbox := range sandboxes {
		i := slices.IndexFunc(sandbox.Containers, func(c Container) bool { return c.ID == target.ID })
		switch {
		case i < 0 && sandbox.ID != target.ID:
			continue
		case !slices.ContainsFunc(s.dead(sandbox), func(c gc.Container) bool { return c.ID == target.ID }):
			return errNotGarbage
		case i < 0:
			return s.Client.removeSandbox(ctx, target.ID)
		}
		logErr := removeLogs(sandbox.Containers[i:i+1], sandboxes)
		if err := s.Client.removeContainer(ctx, sandbox.Containers[i]); err != nil {
			return err
		}
		return logErr
	}
	return err
}

// RemoveImage implements [gc.Store]. It checks the image again, since CRI removes one that is in use or pinned.
func (s Store) RemoveImage(ctx context.Context, target gc.Image) error {
	inventory, err := Store{Client: s.Client, ImagesOnly: true}.Inventory(ctx)
	i := slices.IndexFunc(inventory.Images, func(image gc.Image) bool { return image.ID == target.ID })
	if i < 0 {
		return err
	}
	// A new name means that somebody has just pulled or tagged it, and may be on the keep list.
	now := inventory.Images[i]
	if now.InUse || now.MaybeInUse || now.Pinned || slices.ContainsFunc(now.Names, func(name string) bool { return !slices.Contains(target.Names, name) }) {
		return errNotGarbage
	}
	_, err = s.Client.images.RemoveImage(ctx, &criapi.RemoveImageRequest{Image: &criapi.ImageSpec{Image: target.ID}})
	return unlessGone(err, "remove the image")
}
