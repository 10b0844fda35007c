package gc

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/sys/superblock"
	"github.com/evictd/evictd/internal/sys/wait"
	"github.com/evictd/evictd/stats"
)

const (
	// A daemon may free the blocks after it has answered (containerd's plugins/gc/scheduler.go). They count as
	// back once the disk has stopped gaining for briefQuiet, or for longQuiet if it has gained less than expected.
	settleInterval, briefQuiet, longQuiet = 10 * time.Millisecond, 40 * time.Millisecond, 500 * time.Millisecond
	settleTimeout                         = 5 * time.Second
)

// settleDisk is replaced by tests, to stand for a filesystem that frees late.
var settleDisk = superblock.SettleBriefly

// remove removes one item, unless this is a dry run. A failed removal is recorded, and returns an error only if
// the sweep must end.
func (s *sweep) remove(ctx context.Context, item Item, directory string, remove func(context.Context) error) error {
	if s.trigger == manual {
		item.Signal = eviction.Manual
	}
	state := s.source.stateOf(item)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case s.preview:
		s.report(item, WouldRemove)
		return nil
	case s.Settings().DryRun:
		if item = s.report(item, WouldRemove); !state.dryRunRecorded {
			state.dryRunRecorded = true
			s.Record(item)
		}
		return nil
	case !state.removal.due(s.requested):
		return nil
	}

	s.report(item, Removing)
	s.MakeRoom()
	// A removal is not cancelled on preemption: the daemon would finish it, and it would go unrecorded.
	preemptible := ctx
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(s.lifetime, cancel)()
	before := s.measure(ctx, directory)
	_, timeout := s.trigger.timeouts()
	if err := call(ctx, timeout, remove); err != nil {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		item.Error = err.Error()
		state.removal.noteAttempt()
		s.source.mu.Lock()
		state.warning = fmt.Sprintf("%s did not remove the %s %s: %.300s", s.source.Name, item.Kind, item.Name, err)
		s.source.mu.Unlock()
		s.Record(s.report(item, Failed))
		if errors.Is(err, errHung) {
			s.fail(err)
			return err
		}
		return s.source.Check()
	}

	s.removed++
	s.source.forget(func(key string) bool { return key == item.key() })
	var expected int64
	if item.Size != nil {
		expected = *item.Size / 2
		s.Usage.forget(s.source.Name, item.ID)
	}
	// The bytes have to show, or more garbage would go for a shortage that is over.
	if len(s.goals) > 0 {
		s.unsettled = settleDisk(preemptible, expected, directory)
	}
	after := s.settle(ctx, directory, before, expected)
	item.Freed, item.FreedInodes = gain(before.Bytes, after.Bytes), gain(before.Inodes, after.Inodes)
	s.Record(s.report(item, Removed))
	return nil
}

// call gives the daemon a deadline, and fails with errHung if it passes.
func call(ctx context.Context, timeout time.Duration, daemon func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := daemon(ctx)
	// gRPC can notice the deadline a moment before the context does.
	if deadline, _ := ctx.Deadline(); err != nil && (time.Until(deadline) <= 0 || errors.Is(err, context.DeadlineExceeded)) {
		return fmt.Errorf("%w: %w", errHung, err)
	}
	return err
}

// settle waits for what a removal frees, and returns the most that was available meanwhile.
func (s *sweep) settle(ctx context.Context, directory string, before stats.Filesystem, expected int64) (best stats.Filesystem) {
	for began, gained := time.Now(), time.Now(); time.Since(began) < settleTimeout; wait.Sleep(ctx, settleInterval) {
		now := s.measure(ctx, directory)
		if now.Bytes.Time == 0 {
			break
		}
		if best.Bytes.Time == 0 || now.Bytes.Available > best.Bytes.Available {
			best.Bytes, gained = now.Bytes, time.Now()
		}
		if now.Inodes.Time != 0 && (best.Inodes.Time == 0 || now.Inodes.Available > best.Inodes.Available) {
			best.Inodes, gained = now.Inodes, time.Now()
		}
		quiet := briefQuiet
		if expected > 0 && best.Bytes.Available-before.Bytes.Available < expected {
			quiet = longQuiet
		}
		if time.Since(gained) >= quiet {
			break
		}
	}
	return best
}

func gain(before, after stats.Reading) *int64 {
	if before.Time == 0 || after.Time == 0 {
		return nil
	}
	return new(max(after.Available-before.Available, 0))
}

func (s *sweep) report(item Item, outcome string) Item {
	item.Runtime, item.Outcome = s.source.Name, outcome
	if s.progress != nil {
		s.progress(item)
	}
	return item
}
