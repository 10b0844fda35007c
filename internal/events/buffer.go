package events

import (
	"slices"
	"strings"
	"sync"
	"time"
)

// batch is the most that one read copies, so that a reader holds the lock only briefly.
const batch = 256

// Buffer keeps the latest events. It knows nothing of its readers, so none can hold it up.
type Buffer struct {
	node string

	mu   sync.Mutex
	size int
	// kept is oldest first, and ends with the event numbered last.
	kept []Event
	last uint64
	// published is closed and replaced with each event.
	published chan struct{}
}

// NewBuffer returns an empty buffer. Its numbers start at the time in microseconds, so
// that they go on rising across a restart with nothing stored.
func NewBuffer(node string, size int) *Buffer {
	return &Buffer{node: node, size: size, last: uint64(time.Now().UnixMicro()), published: make(chan struct{})}
}

// Resize changes how many events are kept.
func (b *Buffer) Resize(size int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.size = size
	b.trim()
}

func (b *Buffer) trim() { b.kept = b.kept[max(len(b.kept)-b.size, 0):] }

// Publish numbers an event, and returns it as readers will see it.
func (b *Buffer) Publish(event Event) Event {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.last++
	event.Seq, event.Time, event.Node, event.Message = b.last, time.Now().UTC(), b.node, strings.TrimSpace(event.Message)
	b.kept = append(b.kept, event)
	b.trim()
	close(b.published)
	b.published = make(chan struct{})
	return event
}

// After returns the next few events after a number, or for zero the oldest. If there are
// none, the channel is closed when there may be.
func (b *Buffer) After(seq uint64) ([]Event, <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	before := b.last - uint64(len(b.kept))
	switch {
	case seq == 0:
		seq = before
	case seq < before || seq > b.last:
		return []Event{{
			Seq: before, Time: time.Now().UTC(), Type: Gap, Node: b.node,
			Message: "Events may have been missed: they have left the buffer, or the agent has restarted.",
		}}, b.published
	}
	next := b.kept[seq-before:]
	return slices.Clone(next[:min(len(next), batch)]), b.published
}
