package gc

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/sys/wait"
	"github.com/evictd/evictd/stats"
)

// preemptTimeout is how long pressure waits for a removal that is under way.
const preemptTimeout = 10 * time.Second

// Settings are those in effect.
type Settings struct {
	Policy
	DryRun bool
}

// Config is what a collector works with. Only Measure and MakeRoom may wait.
type Config struct {
	Sources  []Source
	Usage    *Usage
	Settings func() Settings
	// Measure reads the filesystem of a directory afresh.
	Measure func(ctx context.Context, directory string) (stats.Filesystem, error)
	// Outlook returns the highest threshold on a device, or zero, and its decline.
	Outlook func(device uint64, resource eviction.Resource) (threshold int64, decline stats.Trend)
	// Evicted reports whether a pod was evicted, or is being.
	Evicted func(uid string) bool
	// MakeRoom is called before a removal, which may have to write.
	MakeRoom func()
	// Record is given each removal, each failure, and once what a dry run would remove.
	Record func(Item)
	Log    *slog.Logger
}

// Collector removes garbage on its periods, under pressure and by hand. It is safe for
// concurrent use.
type Collector struct {
	Config
	lifetime context.Context
	sources  []*source
}

// NewCollector returns a collector whose removals end with the context.
func NewCollector(ctx context.Context, config Config) *Collector {
	c := &Collector{Config: config, lifetime: ctx}
	for _, given := range config.Sources {
		c.sources = append(c.sources, &source{Source: given, lock: semaphore.NewWeighted(1), wake: wait.NewSignal(), items: map[string]*itemState{}})
	}
	return c
}

// MayHaveGarbage reports whether any daemon is up and not hung. Only a listing shows what it holds.
func (c *Collector) MayHaveGarbage() bool { return slices.ContainsFunc(c.sources, (*source).usable) }

// Warnings names the stores and the removals that fail, and the images that stay on a short disk as of no help.
func (c *Collector) Warnings() (warnings []string) {
	for _, s := range c.sources {
		warnings = append(warnings, s.warnings()...)
	}
	return warnings
}

// Reclaim removes dead containers, then images, and young images last, from the goals' devices, until each goal is
// met or nothing is left that would help. It preempts other sweeps. It reports whether garbage may be left:
// something was removed, or an image stayed because the goals were met.
func (c *Collector) Reclaim(ctx context.Context, goals []Goal) (more bool) {
	var sweeps []*sweep
	for _, source := range c.sources {
		if !source.usable() {
			continue
		}
		release, ok := source.preempt(ctx)
		if !ok {
			continue
		}
		defer release()
		s := &sweep{Collector: c, source: source, trigger: underPressure, goals: goals}
		if s.list(ctx) == nil && s.sweepContainersTwice(ctx) == nil {
			sweeps = append(sweeps, s)
		}
	}
	for i, s := range sweeps {
		// Two runtimes may share a store, so an earlier sweep can outdate the inventory.
		if i == 0 || s.list(ctx) == nil {
			_ = s.sweepImages(ctx) // The source has noted any failure.
		}
	}
	for _, s := range sweeps {
		_ = s.sweepUnconfirmed(ctx) // Only now, so that no store waits for another's registry.
	}
	// A removal may have left older garbage to take, such as an image's base. The caller then comes back.
	removed := func(s *sweep) bool { return s.removed > 0 }
	for _, s := range sweeps {
		if !slices.ContainsFunc(sweeps, removed) {
			_ = s.sweepLastResort(ctx)
		}
	}
	return slices.ContainsFunc(sweeps, func(s *sweep) bool { return removed(s) || s.goalsMet })
}

// sweepContainersTwice lists again after removals, which can leave sandboxes empty and images unused.
func (s *sweep) sweepContainersTwice(ctx context.Context) error {
	for range 2 {
		before := s.removed
		if err := s.sweepContainers(ctx); err != nil || s.removed == before {
			return err
		}
		if err := s.list(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Collect removes all that may go, whatever the marks. A preview removes nothing. progress must not block. It is
// called for each removal and unconfirmed image, and in a preview or dry run for all that is spared. It returns what
// was left, store by store.
func (c *Collector) Collect(ctx context.Context, preview bool, progress func(Item)) (left []Remainder) {
	for _, source := range c.sources {
		// A preempted sweep starts again, and must not report an outcome twice.
		reported, latest := map[string]string{}, map[string]Item{}
		s := &sweep{Collector: c, source: source, trigger: manual, requested: time.Now(), preview: preview, progress: func(item Item) {
			latest[item.key()] = item
			if reported[item.key()] != item.Outcome && (item.Outcome != Spared || item.unconfirmed || preview || c.Settings().DryRun) {
				reported[item.key()] = item.Outcome
				progress(item)
			}
		}}
		err := errPreempted
		for errors.Is(err, errPreempted) {
			err = s.withLock(ctx, s.sweepContainersTwice, s.sweepImages, s.sweepUnconfirmed)
		}
		if failure := cmp.Or(err, s.inventory.Incomplete); failure != nil {
			s.report(Item{Kind: KindRuntime, Name: source.Name, Error: failure.Error()}, Failed)
		}
		if err == nil {
			left = append(left, s.remainders(ctx, latest)...)
		}
	}
	return left
}

// withLock locks the store, lists it, and takes the steps until one fails.
func (s *sweep) withLock(ctx context.Context, steps ...func(context.Context) error) error {
	if err := s.source.Check(); err != nil {
		return err
	}
	ctx, release, err := s.source.acquire(ctx)
	if err != nil {
		return err
	}
	defer release()
	for _, step := range slices.Insert(steps, 0, s.list) {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}
