package gc

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/stats"
)

// seizePatience is how long pressure waits for a removal that is under way.
const seizePatience = 10 * time.Second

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
	life    context.Context
	sources []*source
}

// NewCollector returns a collector whose removals end with the context.
func NewCollector(ctx context.Context, config Config) *Collector {
	c := &Collector{Config: config, life: ctx}
	for _, given := range config.Sources {
		c.sources = append(c.sources, &source{
			Source: given, turn: make(chan struct{}, 1), wake: make(chan struct{}, 1),
			refusals: map[string]refusal{}, inquiries: map[string]*inquiry{}, pretended: map[string]bool{},
		})
	}
	return c
}

// MayHaveGarbage reports whether any daemon is fit to be asked. What it holds is known only
// by asking.
func (c *Collector) MayHaveGarbage() bool { return slices.ContainsFunc(c.sources, (*source).usable) }

// Warnings names the stores and the removals that fail.
func (c *Collector) Warnings() (warnings []string) {
	for _, s := range c.sources {
		warnings = append(warnings, s.warnings()...)
	}
	return warnings
}

// Reclaim removes dead containers and then images from the goals' devices, until each goal is
// met or nothing is left. Other collection makes way for it. It reports whether a store may
// have more to give: it removed something, or left an image because a goal was met.
func (c *Collector) Reclaim(ctx context.Context, goals []Goal) (more bool) {
	var sweeps []*sweep
	for _, source := range c.sources {
		if !source.usable() {
			continue
		}
		release, ok := source.seize(ctx, seizePatience)
		if !ok {
			continue
		}
		defer release()
		s := &sweep{Collector: c, source: source, occasion: underPressure, goals: goals}
		if s.look(ctx) == nil && s.clearContainers(ctx) == nil {
			sweeps = append(sweeps, s)
		}
	}
	for i, s := range sweeps {
		// Two runtimes may have one store.
		if i == 0 || s.look(ctx) == nil {
			_ = s.sweepImages(ctx) // The source has noted any failure.
		}
	}
	for _, s := range sweeps {
		_ = s.sweepDoubted(ctx) // Last, so that no store waits for another's registry.
		more = more || s.removed > 0 || s.sated
	}
	return more
}

// clearContainers looks again after removals, which can leave sandboxes empty and images unused.
func (s *sweep) clearContainers(ctx context.Context) error {
	for range 2 {
		before := s.removed
		if err := s.sweepContainers(ctx); err != nil || s.removed == before {
			return err
		}
		if err := s.look(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Collect removes all that may go, whatever the marks, or in a preview only says what would.
// It tells progress, which must not wait, of each thing that goes, of each image that
// is in doubt, and in a dry run of all that is spared.
func (c *Collector) Collect(ctx context.Context, preview bool, progress func(Item)) {
	for _, source := range c.sources {
		// What was settled before a sweep made way for pressure is not told again.
		told := map[string]string{}
		s := &sweep{Collector: c, source: source, occasion: byHand, asked: time.Now(), preview: preview, progress: func(item Item) {
			if told[item.key()] != item.Outcome && (item.Outcome != Spared || item.inDoubt || preview || c.Settings().DryRun) {
				told[item.key()] = item.Outcome
				progress(item)
			}
		}}
		err := errYielded
		for errors.Is(err, errYielded) {
			err = s.inTurn(ctx, s.clearContainers, s.sweepImages, s.sweepDoubted)
		}
		if err != nil {
			s.tell(Item{Kind: KindRuntime, Name: source.Name, Error: err.Error()}, Failed)
		}
	}
}

// inTurn waits for the store, looks at it, and takes the steps until one fails.
func (s *sweep) inTurn(ctx context.Context, steps ...func(context.Context) error) error {
	if err := s.source.check(); err != nil {
		return err
	}
	ctx, release, err := s.source.take(ctx)
	if err != nil {
		return err
	}
	defer release()
	for _, step := range slices.Insert(steps, 0, s.look) {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}
