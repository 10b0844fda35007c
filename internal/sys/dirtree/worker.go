package dirtree

import (
	"context"
	"runtime"

	"golang.org/x/sys/unix"
)

const (
	// largeTree is how many files a walk sizes alone before it takes the worker.
	largeTree = 2000
	// queuedListings also bounds the descriptors that the worker holds.
	queuedListings = 8
)

// workerBusy gives the process one worker, so that sizing costs one more thread at most.
var workerBusy = make(chan struct{}, 1)

// worker sizes the files of listings while their walk goes on. It opens no directory.
type worker struct {
	queue chan batch
	total chan Size
}

type batch struct {
	// parent is the batch's own descriptor.
	parent  int
	listing *listing
	length  int
}

// startWorker returns nil if another walk has it.
func startWorker(ctx context.Context, s *Sizer) *worker {
	select {
	case workerBusy <- struct{}{}:
	default:
		return nil
	}
	a := &worker{queue: make(chan batch, queuedListings), total: make(chan Size)}
	go func() {
		var total Size
		for c := range a.queue {
			for e := range directoryEntries(c.listing[:c.length]) {
				if !e.mayBeDirectory() && ctx.Err() == nil {
					s.countFile(c.parent, e, &total)
				}
			}
			_ = unix.Close(c.parent)
			listings.Put(c.listing)
			runtime.Gosched()
		}
		<-workerBusy
		a.total <- total
	}()
	return a
}

// take reports whether the worker will size those entries that cannot be directories.
func (a *worker) take(parent int, records []byte) bool {
	if a == nil || len(a.queue) == cap(a.queue) {
		return false
	}
	// A duplicate would have both threads contend for one count of references.
	held, err := unix.Openat(parent, ".", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	copied := listings.Get().(*listing)
	a.queue <- batch{held, copied, copy(copied[:], records)}
	return true
}

// finish waits for what the worker has taken, and returns its size.
func (a *worker) finish() Size {
	if a == nil {
		return Size{}
	}
	close(a.queue)
	return <-a.total
}
