package stats

import (
	"context"
	"os"
	"sync/atomic"
	"time"

	"github.com/evictd/evictd/cgroups"
)

const (
	// alarmSlack is the least error of an alarm's level that is worth arming it anew.
	alarmSlack = 1 << 20
	// rearmPause keeps a cache that moves fast from keeping the kernel busy.
	rearmPause = 100 * time.Millisecond
)

// alarm has the kernel say when memory.available falls to a value. The kernel knows only
// the cgroup's usage, cache and all, so the level follows each reading.
type alarm struct {
	value func(capacity int64) int64
	// aimed is guarded by the provider's nodeMu.
	aimed int64

	level atomic.Int64
	moved chan struct{}
}

func (a *alarm) aim(usage, available, capacity int64) {
	headroom := available - a.value(capacity)
	if level := usage + headroom; headroom > 0 && max(level-a.aimed, a.aimed-level) > max(headroom/8, alarmSlack) {
		a.aimed = level
		a.level.Store(level)
		select {
		case a.moved <- struct{}{}:
		default:
		}
	}
}

// NotifyMemory has the kernel call notify when memory.available is about to fall below
// the value, which only cgroup v1 can do. Memory that is taken from the cache sets off
// nothing, so the readings must go on. It returns when the context ends. A later call takes
// the place of an earlier one.
func (p *Provider) NotifyMemory(ctx context.Context, value func(capacity int64) int64, notify func()) error {
	a := &alarm{value: value, moved: make(chan struct{}, 1)}
	p.swapAlarm(nil, a)
	defer p.swapAlarm(a, nil)
	return a.keep(ctx, p.config.Node, notify)
}

// swapAlarm leaves a newer alarm in place of one that is being taken away.
func (p *Provider) swapAlarm(old, next *alarm) {
	p.nodeMu.Lock()
	defer p.nodeMu.Unlock()
	if next != nil || p.node.alarm == old {
		p.node.alarm = next
	}
}

func (a *alarm) keep(ctx context.Context, node *cgroups.Group, notify func()) error {
	var armed *os.File
	defer func() { _ = armed.Close() }() // Closing nil is harmless.
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-a.moved:
		}
		next, err := node.MemoryAlarm(a.level.Load())
		if err != nil {
			return err
		}
		_ = armed.Close()
		armed = next
		go func() {
			for count := make([]byte, 8); ; notify() {
				if _, err := next.Read(count); err != nil {
					return
				}
			}
		}()
		select {
		case <-ctx.Done():
		case <-time.After(rearmPause):
		}
	}
}
