package queue

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/internal/sys/wait"
)

const (
	// reclaimChunk bounds how long a reclaim goes on after the pod has been resumed.
	reclaimChunk = 16 << 20
	// A page is freed only by a reclaim that follows its write to swap. So one that comes up short is
	// repeated after reclaimRetry, until nothing has moved for reclaimPatience.
	reclaimRetry    = 50 * time.Millisecond
	reclaimPatience = 2 * time.Second
)

// reclaim moves a paused pod's memory to swap, where the kernel can do that. It needs q.mu held.
func (q *Queue) reclaim(ctx context.Context, m *member) {
	ctx, cancel := context.WithCancel(ctx)
	groups := m.entry.Target.Cgroups
	m.Reclaiming, m.stopReclaim = true, cancel
	q.workers.Go(func() {
		defer cancel()
		for _, group := range groups {
			if err := swapOut(ctx, group); err != nil {
				q.Log.Debug("cannot move a paused pod to swap", "cgroup", group.Path(), "error", err)
			}
		}
		q.mu.Lock()
		defer q.mu.Unlock()
		if ctx.Err() == nil {
			m.Reclaiming = false
		}
	})
}

func swapOut(ctx context.Context, group *cgroups.Group) error {
	least, err := group.MemoryUsage()
	var most int64
	for moved := time.Now(); err == nil && ctx.Err() == nil && time.Since(moved) < reclaimPatience; {
		if err = group.SwapOut(reclaimChunk); errors.Is(err, unix.EAGAIN) {
			err = wait.Sleep(ctx, reclaimRetry)
		}
		usage, _ := group.MemoryUsage()
		if swapped, _ := group.Swap(); usage < least || swapped > most {
			least, most, moved = min(least, usage), max(most, swapped), time.Now()
		}
	}
	return err
}
