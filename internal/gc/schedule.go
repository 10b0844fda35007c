package gc

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/evictd/evictd/internal/sys/wait"
	"github.com/evictd/evictd/stats"
)

const (
	// While a disk stays past the high mark with nothing to remove, the pause between two
	// looks grows from firstRest to longestRest.
	firstRest, longestRest = 250 * time.Millisecond, 15 * time.Second
	// A store that is down is checked after downPause, and one that fails asked after failurePause.
	downPause, failurePause = 250 * time.Millisecond, 5 * time.Second
)

// Run collects each store on its periods, and when Notice finds it past a high mark, until
// the context ends.
func (c *Collector) Run(ctx context.Context) {
	var lanes sync.WaitGroup
	for _, s := range c.sources {
		lanes.Go(func() { c.tend(ctx, s) })
	}
	lanes.Wait()
}

// Notice takes the latest readings, and wakes the stores that are past a high mark. It never waits.
func (c *Collector) Notice(filesystems []stats.Filesystem) {
	for _, s := range c.sources {
		if !s.PressureOnly && c.pastHighMark(s, filesystems) {
			s.rouse()
		}
	}
}

func (c *Collector) pastHighMark(s *source, filesystems []stats.Filesystem) bool {
	s.mu.Lock()
	device := s.imageDevice
	s.mu.Unlock()
	for _, filesystem := range filesystems {
		if filesystem.Device == device {
			return len(c.lowMarks(filesystem)) > 0
		}
	}
	return false
}

// Resync has each store looked at soon, as is due when the settings have changed.
func (c *Collector) Resync() {
	for _, s := range c.sources {
		s.rouse()
	}
}

func (s *source) rouse() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (c *Collector) tend(ctx context.Context, source *source) {
	var containersSwept, imagesSwept time.Time
	// unfinished has the low marks of a sweep that made way for pressure.
	var unfinished []Goal
	for rest := firstRest; ctx.Err() == nil; {
		if !source.usable() {
			wait.Sleep(ctx, downPause)
			continue
		}
		s := &sweep{Collector: c, source: source, occasion: periodic}
		err := s.inTurn(ctx, func(ctx context.Context) error {
			began := time.Now()
			// Looking is still due, to know the images' ages when pressure comes.
			if source.PressureOnly || s.inventory.Kubelet {
				containersSwept, imagesSwept = began, began
				return nil
			}
			if time.Since(containersSwept) >= c.Settings().ContainerPeriod {
				if err := s.clearContainers(ctx); err != nil {
					return err
				}
				containersSwept = began
			}
			if s.goals = c.lowMarks(s.measure(ctx, s.inventory.ImageDirectory)); len(s.goals) == 0 {
				s.goals = unfinished
			}
			imagesSwept = began
			return s.sweepImages(ctx)
		}, s.sweepDoubted)
		if errors.Is(err, errYielded) {
			if len(s.goals) > 0 {
				unfinished = s.goals
			}
			continue
		}
		if unfinished = nil; err != nil {
			wait.Sleep(ctx, failurePause)
			continue
		}

		if rest = min(2*rest, longestRest); s.removed > 0 || len(s.goals) == 0 && !s.inventory.Kubelet {
			rest = firstRest
		}
		settings := c.Settings()
		due := time.After(min(time.Until(containersSwept.Add(settings.ContainerPeriod)), time.Until(imagesSwept.Add(settings.ImagePeriod))))
		for rested, wake := time.After(rest), (<-chan struct{})(nil); due != nil; {
			select {
			case <-rested:
				wake = source.wake
			case <-wake:
				due = nil
			case <-due:
				due = nil
			case <-ctx.Done():
				return
			}
		}
	}
}
