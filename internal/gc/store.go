// Package gc decides which dead containers and unused images go, and in what order, and has
// their runtimes remove them.
package gc

import (
	"context"
	"time"

	"github.com/evictd/evictd/pod"
)

// Store is the containers and images of one runtime. Each call has its own deadline.
type Store interface {
	Inventory(ctx context.Context) (Inventory, error)
	// RemoveContainer and RemoveImage never force, and never remove a volume. They check that the item is unused
	// where the daemon does not. An item that has gone already is no error.
	RemoveContainer(ctx context.Context, container Container) error
	RemoveImage(ctx context.Context, image Image) error
}

// Surveyor is a Store that can also size what its inventory leaves out, such as volumes. That may take long, so
// it is asked only after a collection by hand.
type Surveyor interface {
	// Survey may return what it did find with an error.
	Survey(ctx context.Context) ([]Remainder, error)
}

// Inventory is what a store holds at one moment.
type Inventory struct {
	// ImageDirectory is on the filesystem that holds the images, and ContainerDirectory
	// on that of the writable layers.
	ImageDirectory, ContainerDirectory string
	// Dead has only containers that may be removed: none of a kubelet's, none that is
	// protected, and on Docker and Podman only the disposable.
	Dead   []Container
	Images []Image
	// Kubelet means that a kubelet's sandboxes are there, so that periodic collection is its own.
	Kubelet bool
	// Packed means that the images' sizes are those of their compressed layers.
	Packed bool
	// Incomplete is why a part is missing. The rest can still be collected.
	Incomplete error
}

// Container is one that has ended, or a stopped sandbox.
type Container struct {
	ID string
	// Pod and Name group the instances of one container, of which the newest are kept.
	Pod  pod.Ref
	Name string
	// Group, if set, replaces Pod and Name as the key, for jobs whose runs each have a new name.
	Group   string
	Created time.Time
	// PodEnded means that no instance will run again, so that under pressure none is kept.
	PodEnded bool
	// Disposable means that its pod is not kept after an eviction.
	Disposable bool
	// Sandbox marks a pod's sandbox. It is listed only once it has no container.
	Sandbox bool
}

// Image is an image, or an entry of the build cache.
type Image struct {
	ID string
	// Names has its tags and digests, as the daemon spells them.
	Names []string
	// Description says what an image without a tag is, if the daemon knows. It is no name to find it by.
	Description string
	// Bytes includes the layers that it shares.
	Bytes int64
	// Unpacked is the part of Bytes that is files, on a store that also counts the packed layers that it has.
	Unpacked int64
	// Layers has the digests of its layers from the bottom up, if the daemon lists them.
	Layers []string
	// Created is when it was built, Pulled when it came to this host, and Used when it was last used, if the
	// daemon knows.
	Created, Pulled, Used time.Time

	// InUse means that a container has it, running or dead, and Dormant that only stopped ones do.
	InUse, Dormant bool
	// OnlyBase means that it is in use only as the parent of other images, and so is free once they have gone.
	OnlyBase bool
	// Stage means that it may be an earlier stage of a build that is under way.
	Stage bool
	// MaybeInUse means that the daemon has not said which images a live container has.
	MaybeInUse bool
	// Pinned marks what the runtime pins, and its sandbox image.
	Pinned bool
	// Local marks an image that has a tag but came from no registry.
	Local bool
	// Confirm is set if the image's origin is unknown. It asks the registries, with no deadline, and fails unless
	// they have the image.
	Confirm    func(context.Context) error
	BuildCache bool
	// Parents has the entries of the build cache that this one is built on, and which cannot go before it.
	Parents []string

	// newerVersions is set by rankVersions.
	newerVersions int
}
