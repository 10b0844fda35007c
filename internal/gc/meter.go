package gc

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/sys/superblock"
	"github.com/evictd/evictd/internal/sys/wait"
	"github.com/evictd/evictd/stats"
)

const measureTimeout = 2 * time.Second

// Meter reads the filesystem of any directory, watched or not. A hung mount costs it one
// thread for each directory. Its zero value is ready, and safe for concurrent use.
type Meter struct{ locks sync.Map }

// Measure returns a reading that began after the call.
func (m *Meter) Measure(ctx context.Context, directory string) (stats.Filesystem, error) {
	ctx, cancel := context.WithTimeout(ctx, measureTimeout)
	defer cancel()
	stored, _ := m.locks.LoadOrStore(directory, semaphore.NewWeighted(1))
	if lock := stored.(*semaphore.Weighted); lock.Acquire(ctx, 1) == nil {
		found, err := wait.Go(func() (stats.Filesystem, error) {
			defer lock.Release(1)
			return statfs(directory)
		}).Wait(ctx)
		if !errors.Is(err, wait.ErrPending) {
			return found, err
		}
	}
	return stats.Filesystem{}, fmt.Errorf("statfs %s: %w", directory, ctx.Err())
}

func statfs(directory string) (stats.Filesystem, error) {
	var space unix.Statfs_t
	now := stats.Now()
	corrector, err := superblock.NewCorrector(directory)
	if err != nil {
		return stats.Filesystem{}, err
	}
	if err := unix.Statfs(directory, &space); err != nil {
		return stats.Filesystem{}, &fs.PathError{Op: "statfs", Path: directory, Err: err}
	}
	corrector.Correct(&space)
	reading := func(available, capacity uint64, unit int64) stats.Reading {
		if capacity == 0 {
			return stats.Reading{Absent: true}
		}
		most := uint64(1 << 61 / max(unit, 1)) // Network filesystems make sizes up.
		return stats.Reading{Time: now, Available: int64(min(available, most)) * unit, Capacity: int64(min(capacity, most)) * unit}
	}
	return stats.Filesystem{
		Path: directory, Device: corrector.Device,
		Bytes: reading(space.Bavail, space.Blocks, int64(space.Frsize)), Inodes: reading(space.Ffree, space.Files, 1), //nolint:unconvert // It has 32 bits on some machines.
	}, nil
}

// Goal is an amount that a device should have available.
type Goal struct {
	Device uint64
	// Signal says whether Amount is of bytes or of inodes.
	Signal eviction.Signal
	Amount int64
	// Why is a clause for people, such as "the node was low on inodes".
	Why string
}

func readingOf(signal eviction.Signal, filesystem stats.Filesystem) stats.Reading {
	if signal.Resource() == eviction.Inodes {
		return filesystem.Inodes
	}
	return filesystem.Bytes
}

// shortfall is what the filesystem is known to lack of the goal.
func (g Goal) shortfall(filesystem stats.Filesystem) int64 {
	reading := readingOf(g.Signal, filesystem)
	if g.Device != filesystem.Device || reading.Time == 0 {
		return 0
	}
	return max(g.Amount-reading.Available, 0)
}

// unmet returns the first goal that the filesystem is known to fall short of.
func unmet(goals []Goal, filesystem stats.Filesystem) (Goal, bool) {
	for _, goal := range goals {
		if goal.shortfall(filesystem) > 0 {
			return goal, true
		}
	}
	return Goal{}, false
}
