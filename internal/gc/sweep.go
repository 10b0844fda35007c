package gc

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/sys/superblock"
	"github.com/evictd/evictd/stats"
)

// trigger is what calls for a sweep.
type trigger int

const (
	periodic trigger = iota
	underPressure
	manual
)

// timeouts returns how long the daemon has to list, and to remove one item. They are short under pressure, when an
// eviction waits for the sweep.
func (t trigger) timeouts() (list, remove time.Duration) {
	if t == underPressure {
		return 5 * time.Second, 20 * time.Second
	}
	return time.Minute, 2 * time.Minute
}

// sweep is one pass over a store, by the holder of its lock.
type sweep struct {
	*Collector
	source  *source
	trigger trigger
	// goals are those of the pressure, or the low marks.
	goals []Goal
	// These are set for a manual sweep, which retries whatever failed before it was requested.
	requested time.Time
	preview   bool
	progress  func(Item)

	inventory Inventory
	images    []knownImage
	// yields is keyed by the IDs of the images that may go for the goals.
	yields map[string]yield
	// unconfirmed has the images that would have gone, had their registries confirmed them. awaited is keyed by
	// their IDs.
	unconfirmed []knownImage
	awaited     map[string]*confirmation
	removed     int
	// dryRunFreed is what a dry run has freed, going by the listed sizes.
	dryRunFreed int64
	// goalsMet means that an image on a device with goals stayed because they were all met.
	goalsMet bool
	// unsettled means that the last removal may have more bytes to give back.
	unsettled bool
	// futile counts the images that stayed because their removal could not help.
	futile futility
	// lastResort is set once a pod would be next. An image that has only just arrived then stays until settledAt.
	lastResort bool
	settledAt  time.Time
}

// Settings returns those in effect for the sweep's store.
func (s *sweep) Settings() Settings { return s.settingsOf(s.source) }

// leftToKubelet means that the agent does not know how the store's kubelet is set, or that another source has it.
func (s *sweep) leftToKubelet() bool {
	return s.source.PressureOnly || s.inventory.Kubelet && s.source.KubeletPolicy == nil
}

// list takes the inventory.
func (s *sweep) list(ctx context.Context) error {
	timeout, _ := s.trigger.timeouts()
	began := time.Now()
	// A daemon with much to list is slow without being hung.
	err := call(ctx, timeout+min(2*s.source.listDuration, hungBackoff), func(ctx context.Context) (err error) {
		s.inventory, err = s.source.Store.Inventory(ctx)
		return err
	})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err == nil || errors.Is(err, errHung) {
		s.source.listDuration = time.Since(began)
	}
	if s.fail(cmp.Or(err, s.inventory.Incomplete)); err != nil {
		return err
	}
	rankVersions(s.inventory.Images)
	s.images = byLastUsed(s.Usage.observe(s.source.Name, s.inventory.Images, time.Now()))
	if s.source.KubeletPolicy != nil {
		s.noteRemovable()
	}
	present := map[string]bool{}
	for _, image := range s.inventory.Images {
		present[imageItem(image, "").key()] = true
	}
	for _, container := range s.inventory.Dead {
		present[containerItem(verdict{Container: container}).key()] = true
	}
	s.source.forget(func(key string) bool { return !present[key] })
	return nil
}

func (s *sweep) fail(err error) {
	if s.source.noteFailure(err) {
		s.Log.Warn("cannot collect garbage", "runtime", s.source.Name, "error", err)
	}
}

// measure returns unknown readings if it fails. They meet every goal, so nothing is removed for it.
func (s *sweep) measure(ctx context.Context, directory string) stats.Filesystem {
	filesystem, err := s.Measure(ctx, directory)
	if ctx.Err() != nil {
		return filesystem
	}
	s.source.mu.Lock()
	defer s.source.mu.Unlock()
	if err != nil && s.source.measureErr == nil {
		s.Log.Warn("cannot measure a runtime's disk, so nothing goes to make room on it", "runtime", s.source.Name, "error", err)
	}
	if s.source.measureErr = err; directory == s.inventory.ImageDirectory {
		s.source.imageDevice = filesystem.Device
	}
	return filesystem
}

func (s *sweep) sweepContainers(ctx context.Context) error {
	directory, removedBefore := s.inventory.ContainerDirectory, s.removed
	// A container's size is not known, so on a disk that frees slowly they are waited for together.
	defer func() {
		if s.trigger == underPressure && s.removed > removedBefore {
			superblock.Settle(ctx, superblock.Unknown, directory)
		}
	}()
	for _, v := range s.Settings().planContainers(s.inventory.Dead, s.Evicted, s.trigger != periodic, time.Now()) {
		item := containerItem(v)
		if !v.remove {
			s.report(item, Spared)
			continue
		}
		if s.trigger == underPressure {
			goal, short := unmet(s.goals, s.measure(ctx, directory))
			if !short {
				break
			}
			item.Signal, item.Why = goal.Signal, goal.Why+"; "+item.Why
		}
		remove := func(ctx context.Context) error { return s.source.Store.RemoveContainer(ctx, v.Container) }
		if err := s.remove(ctx, item, directory, remove); err != nil {
			return err
		}
	}
	return nil
}

// lowMarks returns a goal for each high mark that the filesystem has passed.
func (c *Collector) lowMarks(of *source, filesystem stats.Filesystem) (goals []Goal) {
	for _, signal := range []eviction.Signal{eviction.ImageFsAvailable, eviction.ImageFsInodesFree} {
		reading, unit := readingOf(signal, filesystem), "bytes"
		if signal.Resource() == eviction.Inodes {
			unit = "inodes"
		}
		threshold, decline := c.Outlook(filesystem.Device, signal.Resource())
		reading.Decline = decline
		if marks := c.settingsOf(of).Marks(reading, threshold); reading.Time != 0 && reading.Available < marks.Start && marks.Start > 0 {
			goals = append(goals, Goal{filesystem.Device, signal, marks.Stop, "the " + unit + " in use had reached the high mark"})
		}
	}
	return goals
}
