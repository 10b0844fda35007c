package stats

import (
	"context"
	"os"
	"sync/atomic"
	"time"

	"github.com/evictd/evictd/internal/sys/wait"
)

const (
	// minThresholdChange is the least change of the threshold that is worth registering.
	minThresholdChange = 1 << 20
	// registerInterval bounds how often a threshold is registered while the cache changes fast.
	registerInterval = 100 * time.Millisecond
)

// memoryNotifier keeps a cgroup v1 memory threshold where memory.available would fall to a value.
// The kernel compares it with memory.usage_in_bytes, which includes the cache, so it moves with
// each reading. See "Memory thresholds" in Documentation/admin-guide/cgroup-v1/memory.rst.
type memoryNotifier struct {
	value     func(capacity int64) int64
	threshold atomic.Int64
	changed   wait.Signal
}

func (m *memoryNotifier) update(usage, available, capacity int64) {
	headroom, old := available-m.value(capacity), m.threshold.Load()
	if next := usage + headroom; headroom > 0 && max(next-old, old-next) > max(headroom/8, minThresholdChange) {
		m.threshold.Store(next)
		m.changed.Send()
	}
}

// NotifyMemory has the kernel call notify when memory.available is about to fall below
// the value, which only cgroup v1 can do. Memory that is taken from the cache sets off
// nothing, so the readings must go on. It returns when the context ends. A later call takes
// the place of an earlier one.
func (p *Provider) NotifyMemory(ctx context.Context, value func(capacity int64) int64, notify func()) (err error) {
	m := &memoryNotifier{value: value, changed: wait.NewSignal()}
	p.node.notifier.Store(m)
	defer p.node.notifier.CompareAndSwap(m, nil)
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	var registered *os.File
	m.changed.Serve(ctx, func() {
		eventfd, cause := p.config.Node.MemoryAlarm(m.threshold.Load())
		if cause != nil {
			err = cause
			stop()
			return
		}
		_ = registered.Close() // Closing nil is harmless.
		registered = eventfd
		go func() {
			for count := make([]byte, 8); ; notify() { // A read takes an 8-byte count; see eventfd(2).
				if _, err := eventfd.Read(count); err != nil {
					return
				}
			}
		}()
		wait.Sleep(ctx, registerInterval)
	})
	_ = registered.Close()
	return err
}
