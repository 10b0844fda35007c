package gc

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/evictd/evictd/internal/sys/superblock"
	"github.com/evictd/evictd/internal/sys/wait"
	"github.com/evictd/evictd/stats"
)

// arrivalGrace is how long whoever pulled an image has to make a container of it, even under pressure. An eviction
// waits for that too, so it is short.
const arrivalGrace = 5 * time.Second

// sweepImages waits for no registry. It asks only about an image that would otherwise go, as
// a registry may count each question as a pull.
func (s *sweep) sweepImages(ctx context.Context) error {
	s.unconfirmed, s.awaited, s.dryRunFreed, s.futile = nil, map[string]*confirmation{}, 0, futility{}
	s.yields = s.estimateYields()
	err := s.removeImages(ctx, childrenFirst(s.images), func(image knownImage) bool {
		c := s.confirm(image.Image)
		_, err := c.Result()
		if err != nil {
			s.unconfirmed, s.awaited[image.ID] = append(s.unconfirmed, image), c
		}
		return err == nil
	})
	if err == nil && s.trigger != manual {
		s.source.noteFutility(s.trigger, s.futile)
	} else if s.removed > 0 && s.trigger == manual {
		s.source.forgetFutility(func(futility) bool { return true })
	}
	return err
}

// sweepUnconfirmed waits for the registries that sweepImages has asked.
func (s *sweep) sweepUnconfirmed(ctx context.Context) error {
	// The daemon may have hung over a removal meanwhile.
	if len(s.unconfirmed) == 0 || s.trigger == underPressure && !s.source.usable() {
		return nil
	}
	return s.removeImages(ctx, s.unconfirmed, func(image knownImage) bool {
		err := s.awaitConfirmation(ctx, s.awaited[image.ID])
		if err != nil && ctx.Err() == nil {
			remedy := s.Settings().keepLocal(image.Image).remedy
			item := sparedImage(image.Image, keep{
				why:   fmt.Sprintf("no pull of it was seen, and no registry has confirmed it, so it needs %s: %.300s", remedy, err),
				group: "confirmed by no registry", remedy: remedy,
			})
			item.unconfirmed = true
			s.report(item, Spared)
		}
		return err == nil
	})
}

// sweepLastResort takes the images that only a weak reason has spared, since a pod would be next. The largest go
// first, so that the fewest are lost.
func (s *sweep) sweepLastResort(ctx context.Context) error {
	s.lastResort = true
	take := func() error {
		if !s.source.usable() {
			return nil
		}
		slices.SortStableFunc(s.images, func(a, b knownImage) int { return cmp.Compare(b.Bytes, a.Bytes) })
		if err := s.sweepImages(ctx); err != nil {
			return err
		}
		return s.sweepUnconfirmed(ctx)
	}
	if !slices.ContainsFunc(s.images, func(image knownImage) bool { return s.Settings().keepReason(image, time.Now()).weak }) {
		return nil
	}
	if err := take(); err != nil || s.settledAt.IsZero() || s.removed > 0 {
		return err
	}
	wait.Sleep(ctx, min(time.Until(s.settledAt), arrivalGrace))
	if err := s.list(ctx); err != nil {
		return err
	}
	return take()
}

// keepReason is that of the policy, unless it is weak and a pod would be next.
func (s *sweep) keepReason(image knownImage, now time.Time) keep {
	reason := s.Settings().keepReason(image, now)
	if s.lastResort && reason.weak {
		return keep{}
	}
	return reason
}

// removeImages removes the images that may and need to go. One of unknown origin must also be confirmed.
func (s *sweep) removeImages(ctx context.Context, images []knownImage, confirmed func(knownImage) bool) error {
	directory := s.inventory.ImageDirectory
	var filesystem stats.Filesystem
	for i, measuredAt := 0, -1; i < len(images); i++ {
		// The settings and the uses may have changed since the inventory.
		settings, now := s.Settings(), time.Now()
		image := s.Usage.recall(s.source.Name, images[i].Image, now)
		if reason := s.keepReason(image, now); reason.why != "" {
			s.report(sparedImage(image.Image, reason), Spared)
			continue
		}
		if len(s.goals) > 0 && measuredAt != s.removed {
			filesystem = s.measure(ctx, directory)
			filesystem.Bytes.Available += s.dryRunFreed
			measuredAt = s.removed
		}
		item, due := s.judge(image, filesystem, now)
		mustBePullable := !settings.mayTakeLocal(image.Image) || settings.keepReason(image, now).weak
		if !due || image.Confirm != nil && mustBePullable && !confirmed(image) {
			continue
		}
		if settings.DryRun {
			s.dryRunFreed, measuredAt = s.dryRunFreed+image.Bytes, -1
		}
		if err := s.remove(ctx, item, directory, func(ctx context.Context) error { return s.source.Store.RemoveImage(ctx, image.Image) }); err != nil {
			return err
		}
	}
	// A pod is next, so all that the images give back has to show.
	if s.unsettled && s.trigger == underPressure {
		if _, short := unmet(s.goals, s.measure(ctx, directory)); short {
			superblock.Settle(ctx, superblock.Unknown, directory)
		}
		s.unsettled = false
	}
	return context.Cause(ctx)
}

// judge reports whether an image that may go needs to, and why.
func (s *sweep) judge(image knownImage, filesystem stats.Filesystem, now time.Time) (_ Item, due bool) {
	settings, item := s.Settings(), imageItem(image.Image, image.describeLastUse(now))
	superseded := image.Local && settings.superseded(image.Image)
	if superseded {
		item.Why = fmt.Sprintf("it is beyond the newest %d of its repository; %s", settings.KeepLocalVersions, item.Why)
	}
	yield, planned := s.yields[image.ID]
	served := slices.IndexFunc(s.goals, func(goal Goal) bool { return s.helps(yield, goal, filesystem) })
	if overruled := settings.keepReason(image, now); served >= 0 && overruled.weak {
		if settledAt := image.arrived().Add(arrivalGrace); now.Before(settledAt) {
			s.settledAt = latest(s.settledAt, settledAt)
			return item, false
		}
		item.Why = overruled.why + ", but goes before any pod; " + item.Why
	}
	switch goal, short := unmet(s.goals, filesystem); {
	case s.trigger == manual:
		return item, true
	case served >= 0:
		item.Signal, item.Why = s.goals[served].Signal, s.goals[served].Why+"; "+item.Why
		return item, true
	case s.trigger == periodic && superseded && !settings.justUsed(image, now):
		return item, true
	case s.trigger == periodic && settings.expired(image, now):
		item.Why = fmt.Sprintf("it is past the maximum age of %s; %s", settings.MaxImageAge, item.Why)
		return item, true
	case !short:
		s.goalsMet = filesystem.Bytes.Time != 0 && slices.ContainsFunc(s.goals, func(goal Goal) bool { return goal.Device == filesystem.Device })
	case planned:
		s.futile = futility{s.futile.images + 1, max(s.futile.bytes, yield.bytes), goal.shortfall(filesystem), goal}
	}
	return item, false
}
