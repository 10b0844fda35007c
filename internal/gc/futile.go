package gc

import (
	"fmt"
	"slices"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/sys/quantity"
	"github.com/evictd/evictd/stats"
)

// Images go only if together they could free a share of what the disk lacks. Each share is a divisor.
const (
	// marksShare can be stricter, since pressure takes up what the marks leave.
	marksShare = 8
	// pressureShare is lenient, since a pod is next.
	pressureShare = 16
	// lastResortShare is for images that somebody may still want. They go only where that may well save a pod.
	lastResortShare = 2
	// unpacking is how many times its compressed size an image is taken to hold: containerd keeps both forms.
	unpacking = 3
)

// yield is what is to be had from an image that may go.
type yield struct {
	// own is false if an image that stays has all its layers, so that its removal frees nothing.
	own bool
	// bytes is the most that it and those after it in the order would free.
	bytes int64
}

// estimateYields errs upwards, as the disk is measured after each removal.
func (s *sweep) estimateYields() map[string]yield {
	if len(s.goals) == 0 {
		return nil
	}
	settings, now, yields := s.Settings(), time.Now(), map[string]yield{}
	var staying layerTree
	var going []Image
	for _, image := range s.images {
		// A base follows the last image that is built on it, so its layers count as theirs.
		if image.OnlyBase {
			image.InUse, image.LastUsed = false, time.Time{}
		}
		if s.keepReason(image, now).why != "" || s.trigger == periodic && settings.justUsed(image, now) {
			staying.add(image.Image)
		} else if !image.OnlyBase {
			going = append(going, image.Image)
		}
	}
	var total int64
	for _, image := range slices.Backward(going) {
		bytes, own := staying.ownBytes(image)
		if s.inventory.Packed {
			bytes *= unpacking
		}
		total = min(total+bytes, maxBytes)
		yields[image.ID] = yield{own, total}
	}
	return yields
}

// helps reports whether a removal is worth making for a goal that is not met. On a disk with less available than it
// lacks, the share is of what is available, so the fuller the disk the less it takes.
func (s *sweep) helps(y yield, goal Goal, filesystem stats.Filesystem) bool {
	shortfall := goal.shortfall(filesystem)
	scale := min(shortfall, filesystem.Bytes.Available)
	switch {
	case shortfall == 0 || !y.own:
		return false
	case goal.Signal.Resource() == eviction.Inodes: // No daemon counts an image's files.
		return true
	case s.lastResort:
		return y.bytes >= shortfall/lastResortShare
	case s.trigger == underPressure: // A compressed size is too rough to cost a pod.
		return s.inventory.Packed || y.bytes >= scale/pressureShare
	default:
		return y.bytes >= scale/marksShare
	}
}

// futility describes the images that a sweep left because their removal could not help.
type futility struct {
	images           int
	bytes, shortfall int64
	goal             Goal
}

func (s *source) noteFutility(of trigger, futile futility) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.futile[of] = futile
}

// forgetFutility drops the notes that no longer hold.
func (s *source) forgetFutility(outdated func(futility) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for trigger, futile := range s.futile {
		if outdated(futile) {
			s.futile[trigger] = futility{}
		}
	}
}

func (f futility) describe(runtime string) string {
	amounts := "images that stay have all their layers"
	if f.bytes > 0 {
		amounts = fmt.Sprintf("they hold about %s of the %s that is lacking", roughly(f.bytes), roughly(f.shortfall))
	}
	return fmt.Sprintf(`%s, but the unused images of %s (%d) stay, since removing them cannot help: %s. "evictd du" shows what fills the disk`,
		f.goal.Why, runtime, f.images, amounts)
}

// roughly rounds up to four digits at most.
func roughly(bytes int64) string {
	unit := int64(1 << 10)
	for bytes/unit >= 10_000 {
		unit <<= 10
	}
	return quantity.Format((bytes + unit - 1) / unit * unit)
}
