package dirtree

import (
	"context"
	"runtime"

	"golang.org/x/sys/unix"
)

const (
	// largeTree is how many files a walk sizes alone before it takes the assistant.
	largeTree = 2000
	// queuedListings also bounds the descriptors that the assistant holds.
	queuedListings = 8
)

// assistantBusy gives the process one assistant, so that sizing costs one more thread at most.
var assistantBusy = make(chan struct{}, 1)

// assistant sizes the files of listings while their walk goes on. It opens no directory.
type assistant struct {
	queue chan chore
	total chan Size
}

type chore struct {
	// parent is the chore's own descriptor.
	parent  int
	listing *listing
	length  int
}

// hireAssistant returns nil if another walk has it.
func hireAssistant(ctx context.Context, s *Sizer) *assistant {
	select {
	case assistantBusy <- struct{}{}:
	default:
		return nil
	}
	a := &assistant{queue: make(chan chore, queuedListings), total: make(chan Size)}
	go func() {
		var total Size
		for c := range a.queue {
			for e := range directoryEntries(c.listing[:c.length]) {
				if !e.mayBeDirectory() && ctx.Err() == nil {
					s.countFile(c.parent, e, &total)
				}
			}
			closeIfOpen(c.parent)
			listings.Put(c.listing)
			runtime.Gosched()
		}
		<-assistantBusy
		a.total <- total
	}()
	return a
}

// take reports whether the assistant will size those entries that cannot be directories.
func (a *assistant) take(parent int, records []byte) bool {
	if a == nil || len(a.queue) == cap(a.queue) {
		return false
	}
	// A duplicate would have both threads contend for one count of references.
	held, err := unix.Openat(parent, ".", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	copied := listings.Get().(*listing)
	a.queue <- chore{held, copied, copy(copied[:], records)}
	return true
}

// dismiss waits for what the assistant has taken, and returns its size.
func (a *assistant) dismiss() Size {
	if a == nil {
		return Size{}
	}
	close(a.queue)
	return <-a.total
}
