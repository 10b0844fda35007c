package hooks

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/evictd/evictd/internal/events"
	"github.com/evictd/evictd/internal/journal"
)

// backlog is how many events may wait for one hook.
const backlog = 128

var errBacklog = errors.New("an event was dropped, as too many are waiting for it")

type call struct {
	hook  Hook
	event events.Event
}

// Dispatcher gives each hook its events in order, one at a time.
type Dispatcher struct {
	// Go starts a worker, and Called learns how each call went.
	Go     func(func())
	Called func(hook Hook, err error)

	mu sync.Mutex
	// waiting has an entry for each hook that has a worker, by name.
	waiting map[string][]call
}

// Dispatch queues the event for those of the hooks that want it, and does not wait.
func (d *Dispatcher) Dispatch(ctx context.Context, hooks []Hook, event events.Event) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, hook := range hooks {
		if !slices.Contains(hook.Types, event.Type) || ctx.Err() != nil {
			continue
		}
		if d.waiting == nil {
			d.waiting = map[string][]call{}
		}
		queue, working := d.waiting[hook.Name]
		if queue = append(queue, call{hook, event}); len(queue) > backlog {
			// What any user can bring about goes first. Else the oldest does, so that the last
			// event that a hook gets about a condition is true.
			dropped := max(slices.IndexFunc(queue, func(c call) bool { return c.event.Cause() != journal.CauseNode }), 0)
			queue = slices.Delete(queue, dropped, dropped+1)
			d.Called(hook, errBacklog)
		}
		if d.waiting[hook.Name] = queue; !working {
			d.Go(func() { d.work(ctx, hook.Name) })
		}
	}
}

func (d *Dispatcher) work(ctx context.Context, name string) {
	for {
		d.mu.Lock()
		queue := d.waiting[name]
		if len(queue) == 0 || ctx.Err() != nil {
			delete(d.waiting, name)
			d.mu.Unlock()
			return
		}
		d.waiting[name] = queue[1:]
		d.mu.Unlock()
		d.Called(queue[0].hook, queue[0].hook.Call(ctx, queue[0].event))
	}
}
