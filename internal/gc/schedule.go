package gc

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/evictd/evictd/internal/sys/wait"
	"github.com/evictd/evictd/stats"
)

const (
	// While a disk stays past the high mark with nothing to remove, sweeps back off between these intervals.
	firstInterval, longestInterval = 250 * time.Millisecond, 15 * time.Second
	// A store that is down is checked every downInterval, and one that fails is listed every failureInterval.
	downInterval, failureInterval = 250 * time.Millisecond, 5 * time.Second
)

// Run collects each store on its periods, and when Notice finds it past a high mark, until
// the context ends.
func (c *Collector) Run(ctx context.Context) {
	var wg sync.WaitGroup
	for _, s := range c.sources {
		wg.Go(func() { c.runPeriodic(ctx, s) })
	}
	wg.Wait()
}

// Notice takes the latest readings, and wakes the stores that are past a high mark. It never waits.
func (c *Collector) Notice(filesystems []stats.Filesystem) {
	for _, s := range c.sources {
		s.mu.Lock()
		i := slices.IndexFunc(filesystems, func(f stats.Filesystem) bool { return f.Device == s.imageDevice })
		s.mu.Unlock()
		if i >= 0 && filesystems[i].Bytes.Time != 0 {
			s.forgetFutility(func(f futility) bool { return f.goal.shortfall(filesystems[i]) == 0 })
		}
		if !s.PressureOnly && i >= 0 && len(c.lowMarks(s, filesystems[i])) > 0 {
			s.wake.Send()
		}
	}
}

// Resync has each store swept soon. Call it when the settings have changed.
func (c *Collector) Resync() {
	for _, s := range c.sources {
		s.noteFutility(underPressure, futility{}) // Its threshold may have gone.
		s.wake.Send()
	}
}

func (c *Collector) runPeriodic(ctx context.Context, source *source) {
	var containersSwept, imagesSwept time.Time
	// unfinished has the goals of a sweep that was preempted.
	var unfinished []Goal
	for backoff := wait.Backoff(firstInterval, longestInterval); ctx.Err() == nil; {
		if !source.usable() {
			wait.Sleep(ctx, downInterval)
			continue
		}
		s := &sweep{Collector: c, source: source, trigger: periodic}
		err := s.withLock(ctx, func(ctx context.Context) error {
			began := time.Now()
			// The kubelet collects here. The listing still records the images' ages, for use under pressure.
			if s.leftToKubelet() {
				containersSwept, imagesSwept = began, began
				return nil
			}
			if time.Since(containersSwept) >= s.Settings().ContainerPeriod {
				if err := s.sweepContainersTwice(ctx); err != nil {
					return err
				}
				containersSwept = began
			}
			if s.goals = c.lowMarks(source, s.measure(ctx, s.inventory.ImageDirectory)); len(s.goals) == 0 {
				s.goals = unfinished
			}
			imagesSwept = began
			return s.sweepImages(ctx)
		}, s.sweepUnconfirmed)
		if errors.Is(err, errPreempted) {
			if len(s.goals) > 0 {
				unfinished = s.goals
			}
			continue
		}
		if unfinished = nil; err != nil {
			wait.Sleep(ctx, failureInterval)
			continue
		}

		if s.removed > 0 || len(s.goals) == 0 && !s.leftToKubelet() {
			backoff = wait.Backoff(firstInterval, longestInterval)
		}
		settings := s.Settings()
		due := slices.MinFunc([]time.Time{containersSwept.Add(settings.ContainerPeriod), imagesSwept.Add(settings.ImagePeriod)}, time.Time.Compare)
		wait.Sleep(ctx, min(backoff(), time.Until(due)))
		_ = source.wake.Wait(ctx, time.Until(due)) // The loop checks the context.
	}
}
