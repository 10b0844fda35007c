package gc

import (
	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/pod"
)

// The kinds of an Item or a Remainder. KindRuntime stands for a whole store that could not be collected or sized.
const (
	KindContainer  = "container"
	KindSandbox    = "sandbox"
	KindImage      = "image"
	KindBuildCache = "build-cache"
	KindVolume     = "volume"
	KindRuntime    = "runtime"
)

// The outcomes of an Item. Removing is followed by Removed or Failed.
const (
	Removing    = "removing"
	Removed     = "removed"
	Failed      = "failed"
	WouldRemove = "would-remove"
	Spared      = "spared"
)

// Item is what became of one container or image.
type Item struct {
	Runtime string `json:"runtime"`
	Kind    string `json:"kind"`
	ID      string `json:"id"`
	Name    string `json:"name"`
	Outcome string `json:"outcome"`
	Why     string `json:"why"`
	// Size is as the runtime lists it, shared layers included.
	Size *int64 `json:"size"`
	// Freed and FreedInodes are measured on the disk.
	Freed       *int64 `json:"freed"`
	FreedInodes *int64 `json:"freedInodes"`
	Error       string `json:"error,omitempty"`

	// Pod is that of a container, and Signal what called for the removal, if any did.
	Pod    pod.Ref         `json:"-"`
	Signal eviction.Signal `json:"-"`
	// keep is why it was spared.
	keep keep
	// unconfirmed marks an image that was spared only because no registry confirmed it.
	unconfirmed bool
}

func containerItem(v verdict) Item {
	item := Item{Kind: KindContainer, ID: v.ID, Name: v.Pod.String(), Pod: v.Pod, Why: v.why, keep: v.keep}
	if v.Sandbox {
		item.Kind = KindSandbox
	} else if v.Name != "" && v.Name != v.Pod.Name {
		item.Name += "/" + v.Name
	}
	return item
}

func imageItem(image Image, why string) Item {
	item := Item{Kind: KindImage, ID: image.ID, Name: image.Name(), Size: &image.Bytes, Why: why}
	if image.BuildCache {
		item.Kind = KindBuildCache
	}
	return item
}

func sparedImage(image Image, reason keep) Item {
	item := imageItem(image, reason.why)
	item.keep = reason
	return item
}

func (i Item) key() string { return i.Kind + " " + i.ID }
