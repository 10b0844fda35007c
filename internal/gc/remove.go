package gc

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/sys/wait"
	"github.com/evictd/evictd/stats"
)

const (
	// A daemon may free the blocks after it has answered. They are all back once the disk
	// has stopped gaining for briefQuiet, or longQuiet if it has gained less than expected.
	settlePoll, briefQuiet, longQuiet = 10 * time.Millisecond, 40 * time.Millisecond, 500 * time.Millisecond
	settlePatience                    = 5 * time.Second
)

// remove removes one thing, unless this is a dry run. A refusal is no error: only what
// should end the sweep is.
func (s *sweep) remove(ctx context.Context, item Item, directory string, remove func(context.Context) error) error {
	if s.occasion == byHand {
		item.Signal = eviction.Manual
	}
	switch refused := s.source.lastRefusal(item); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case s.preview:
		s.tell(item, WouldRemove)
		return nil
	case s.Settings().DryRun:
		if item = s.tell(item, WouldRemove); s.source.pretend(item) {
			s.Record(item)
		}
		return nil
	case time.Since(refused.at) < refused.pause && !refused.at.Before(s.asked):
		return nil
	}

	s.tell(item, Removing)
	s.MakeRoom()
	// The daemon would finish a removal that was called off, and nothing would record it.
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	before := s.measure(ctx, directory)
	_, patience := s.occasion.patience()
	if err := call(ctx, patience, remove); err != nil {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		item.Error = err.Error()
		s.source.noteRefusal(item)
		s.Record(s.tell(item, Failed))
		if errors.Is(err, errHung) {
			return s.fail(err)
		}
		return s.source.check()
	}

	s.removed++
	s.source.forget(func(key string) bool { return key == item.key() })
	var expected int64
	if item.Size != nil {
		expected = *item.Size / 2
		s.Usage.forget(s.source.Name, item.ID)
	}
	after := s.settle(ctx, directory, before, expected)
	item.Freed, item.FreedInodes = gain(before.Bytes, after.Bytes), gain(before.Inodes, after.Inodes)
	s.Record(s.tell(item, Removed))
	return nil
}

// call gives the daemon a deadline, and fails with errHung if it passes.
func call(ctx context.Context, patience time.Duration, daemon func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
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
	for began, gained := time.Now(), time.Now(); time.Since(began) < settlePatience; wait.Sleep(ctx, settlePoll) {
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

func (s *sweep) tell(item Item, outcome string) Item {
	item.Runtime, item.Outcome = s.source.Name, outcome
	if s.progress != nil {
		s.progress(item)
	}
	return item
}
