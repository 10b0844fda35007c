package gc

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

const (
	// evictedImageTTL is how long the image of an evicted pod is kept, since the pod may be started again.
	evictedImageTTL = 30 * time.Minute
	// recentUse is the default minimum age. A longer one would keep a busy host's every image from the marks.
	recentUse = 2 * time.Minute
	// longestBuild is the age past which a build needs a stage only if it has found it in its cache.
	longestBuild = time.Hour
)

// knownImage is an image with what the agent remembers of it.
type knownImage struct {
	Image
	times
}

// times are zero for what has not happened.
type times struct {
	FirstSeen time.Time `json:"firstSeen"`
	LastUsed  time.Time `json:"lastUsed,omitzero"`
	Evicted   time.Time `json:"evicted,omitzero"`
}

func (i knownImage) arrived() time.Time {
	if i.Pulled.IsZero() {
		return i.FirstSeen
	}
	return i.Pulled
}

// keep is a reason for which something stays. Its zero value is none.
type keep struct {
	// why is said of one item. group describes all that stay for this reason, and remedy is what would take
	// them. Both are empty for what nobody would call garbage.
	why, group, remedy string
	// weak means that it gives way before a pod is evicted.
	weak bool
}

// keepReason says why an image must stay.
func (p Policy) keepReason(image knownImage, now time.Time) keep {
	kept := slices.IndexFunc(p.KeepImages, image.matches)
	young := p.MinImageAge > 0 && now.Sub(image.arrived()) < p.MinImageAge
	switch {
	case image.Pinned:
		return keep{why: "it is pinned, or is the sandbox image"}
	case image.InUse && image.Dormant:
		return keep{why: "it is in use", group: "used only by stopped containers", remedy: "removing those containers first"}
	case image.InUse:
		return keep{why: "it is in use"}
	case kept >= 0:
		return keep{why: fmt.Sprintf("the keep list has %q", p.KeepImages[kept]), group: "on the keep list", remedy: "a change to --keep-images"}
	case p.KubeletKeepsImages:
		const off = "the kubelet's image collection is turned off"
		return keep{why: off, group: "kept because " + off, remedy: "an --image-gc-high-threshold below 100 for the agent"}
	case image.BuildCache && !p.BuildCache:
		return keep{why: "it is build cache, which needs --collect-build-cache"}
	case image.Local && !p.mayTakeLocal(image.Image):
		return p.keepLocal(image.Image)
	case image.MaybeInUse:
		return keep{why: "a container that could not be inspected may have it", group: "perhaps in use", remedy: "evictd gc, once the runtime describes every container"}
	case !image.Evicted.IsZero() && now.Sub(image.Evicted) < evictedImageTTL:
		return keep{why: "a pod that ran it has just been evicted", group: "run by an evicted pod", remedy: "evictd gc, 30 minutes after the eviction"}
	case image.Stage:
		return keep{
			why: "it may be a stage of a build that is under way", group: "perhaps needed by a build", remedy: "evictd gc, 10 minutes after the build",
			weak: !young && now.Sub(image.Created) > longestBuild,
		}
	case young:
		// What cannot be pulled or built again keeps its time, in which it may be pushed or named.
		replaceable := len(image.Names) > 0 && !image.Local || image.BuildCache
		group := fmt.Sprintf("newer than the minimum age of %s", p.MinImageAge)
		return keep{why: "it is " + group, group: group, remedy: "evictd gc later, or a lower --minimum-image-ttl-duration", weak: replaceable}
	default:
		return keep{}
	}
}

// justUsed reports whether an image's last container has only just gone. The next is then likely to follow, as
// between the steps of a job or in a redeployment.
func (p Policy) justUsed(image knownImage, now time.Time) bool {
	return now.Sub(image.LastUsed) < min(p.MinImageAge, recentUse)
}

// expired reports whether an image is past the maximum age. Only time since the agent first
// saw it counts, as a use before that would be unknown.
func (p Policy) expired(image knownImage, now time.Time) bool {
	return p.MaxImageAge > 0 && now.Sub(latest(image.FirstSeen, image.LastUsed, image.Pulled)) > p.MaxImageAge
}

func latest(instants ...time.Time) time.Time { return slices.MaxFunc(instants, time.Time.Compare) }

// byLastUsed puts the never used first, then the least recently used, and among
// equals the earliest seen.
func byLastUsed(images []knownImage) []knownImage {
	return slices.SortedFunc(slices.Values(images), func(a, b knownImage) int {
		return cmp.Or(a.LastUsed.Compare(b.LastUsed), a.FirstSeen.Compare(b.FirstSeen), a.Pulled.Compare(b.Pulled), cmp.Compare(a.ID, b.ID))
	})
}

// describeLastUse explains an image's place in that order.
func (i knownImage) describeLastUse(now time.Time) string {
	if i.LastUsed.IsZero() {
		return fmt.Sprintf("not used since it was first seen %s ago", now.Sub(i.FirstSeen).Round(time.Second))
	}
	return fmt.Sprintf("last used %s ago", now.Sub(i.LastUsed).Round(time.Second))
}

// childrenFirst keeps the order, but moves what is built on an entry to just before it.
func childrenFirst(images []knownImage) []knownImage {
	children := map[string][]int{}
	for i, image := range images {
		for _, parent := range image.Parents {
			children[parent] = append(children[parent], i)
		}
	}
	ordered, placed := make([]knownImage, 0, len(images)), make([]bool, len(images))
	var place func(int)
	place = func(i int) {
		if placed[i] {
			return
		}
		placed[i] = true
		for _, child := range children[images[i].ID] {
			place(child)
		}
		ordered = append(ordered, images[i])
	}
	for i := range images {
		place(i)
	}
	return ordered
}
