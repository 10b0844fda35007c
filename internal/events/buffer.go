package events

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/evictd/evictd/internal/journal"
)

const (
	// batchSize is the most that one read returns. A reader holds it for as long as its client is slow.
	batchSize = 32
	// maxUserEvents bounds each cause that a user can bring about, however large the buffer is.
	maxUserEvents = 1000
)

// Buffer keeps the latest events of each cause, so that those which any user can bring about
// push out no others. It knows nothing of its readers, so none can hold it up.
type Buffer struct {
	node string

	mu   sync.Mutex
	size int
	// kept is oldest first. The event numbered last is always in it.
	kept map[journal.Cause][]Event
	last uint64
	// published is closed and replaced with each event.
	published chan struct{}
}

// NewBuffer returns an empty buffer. Its numbers start at the time in microseconds, so
// that they go on rising across a restart with nothing stored.
func NewBuffer(node string, size int) *Buffer {
	return &Buffer{node: node, size: size, kept: map[journal.Cause][]Event{}, last: uint64(time.Now().UnixMicro()), published: make(chan struct{})}
}

// Resize changes how many events of each cause are kept.
func (b *Buffer) Resize(size int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.size = size
	b.trim()
}

func (b *Buffer) trim() {
	for cause, kept := range b.kept {
		size := b.size
		if cause != journal.CauseNode {
			size = min(size, maxUserEvents)
		}
		b.kept[cause] = kept[max(len(kept)-size, 0):]
	}
}

// Publish numbers an event, and returns it as readers will see it.
func (b *Buffer) Publish(event Event) Event {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.last++
	// A message that was cut short would otherwise keep the whole of its text alive.
	event.Message = strings.Clone(strings.TrimSpace(event.Message))
	event.Seq, event.Time, event.Node = b.last, time.Now().UTC(), b.node
	b.kept[event.Cause()] = append(b.kept[event.Cause()], event)
	b.trim()
	close(b.published)
	b.published = make(chan struct{})
	return event
}

// After returns the next few events after a number, or for zero the oldest. A gap stands for
// each run of missing events, and has the number of the last of them. If there are no events,
// the channel is closed when there may be.
func (b *Buffer) After(seq uint64) ([]Event, <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	var next []Event
	for _, kept := range b.kept {
		// A number above the last is of an earlier run, whose clock was ahead.
		if seq <= b.last {
			start, _ := slices.BinarySearchFunc(kept, seq+1, func(e Event, seq uint64) int { return cmp.Compare(e.Seq, seq) })
			kept = kept[start:]
		}
		next = append(next, kept[:min(len(kept), batchSize)]...)
	}
	slices.SortFunc(next, func(a, b Event) int { return cmp.Compare(a.Seq, b.Seq) })
	before := b.last
	if len(next) > 0 {
		before = next[0].Seq - 1
	}
	if seq != 0 && seq != before {
		return []Event{{
			Seq: before, Time: time.Now().UTC(), Type: Gap, Node: b.node,
			Message: "Events may have been missed: they have left the buffer, or the agent has restarted.",
		}}, b.published
	}
	count := 0
	for count < min(len(next), batchSize) && next[count].Seq == before+1+uint64(count) {
		count++
	}
	return slices.Clone(next[:count]), b.published
}
