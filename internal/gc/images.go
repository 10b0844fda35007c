package gc

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// evictedImageTTL is how long the image of an evicted pod is kept, since the pod may be started again.
const evictedImageTTL = 30 * time.Minute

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

// keepReason says why an image must stay, or returns "" if it may go.
func (p Policy) keepReason(image knownImage, now time.Time) string {
	kept := slices.IndexFunc(p.KeepImages, image.matches)
	switch {
	case image.Pinned:
		return "it is pinned, or is the sandbox image"
	case image.InUse:
		return "it is in use"
	case kept >= 0:
		return fmt.Sprintf("the keep list has %q", p.KeepImages[kept])
	case image.BuildCache && !p.BuildCache:
		return "it is build cache, which needs --collect-build-cache"
	case image.Local && !p.LocalImages:
		return "it came from no registry, which needs --collect-local-images"
	case image.MaybeInUse:
		return "a container that could not be inspected may have it"
	case !image.Evicted.IsZero() && now.Sub(image.Evicted) < evictedImageTTL:
		return "a pod that ran it has just been evicted"
	case p.MinImageAge > 0 && now.Sub(image.arrived()) < p.MinImageAge:
		return fmt.Sprintf("it is newer than the minimum age of %s", p.MinImageAge)
	default:
		return ""
	}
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
