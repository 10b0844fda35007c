package hooks

import (
	"testing"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/events"
)

func TestAFullQueueDropsEvictionsByHandFirst(t *testing.T) {
	dropped := 0
	d := Dispatcher{Go: func(func()) {}, Called: func(Hook, error) { dropped++ }}
	hooks := []Hook{{Name: "slow", Types: []string{events.Evicted}}}
	dispatch := func(signal eviction.Signal, count int) {
		for range count {
			d.Dispatch(t.Context(), hooks, events.Event{Type: events.Evicted, Signal: signal})
		}
	}
	dispatch(eviction.PIDAvailable, 1)
	dispatch(eviction.Manual, 2*backlog)
	if queue := d.waiting["slow"]; len(queue) != backlog || queue[0].event.Signal != eviction.PIDAvailable || dropped != backlog+1 {
		t.Errorf("%d wait, the first for %s, and %d were dropped", len(queue), queue[0].event.Signal, dropped)
	}
	dispatch(eviction.MemoryAvailable, backlog)
	for _, waiting := range d.waiting["slow"] {
		if waiting.event.Signal != eviction.MemoryAvailable {
			t.Fatalf("an older event for %s still waits", waiting.event.Signal)
		}
	}
}
