package stats

import (
	"context"
	"time"

	"github.com/evictd/evictd/internal/sys/wait"
)

// Await measures the pods' cgroups and disk usage, where they are older than those ages. It
// returns when that and the filesystem readings under way have come in, or when the context ends.
func (p *Provider) Await(ctx context.Context, cgroupsAge, diskAge time.Duration) {
	defer p.publishBatch()
	asked := Now()
	for p.measureOlder(asked, asked.Add(-cgroupsAge), asked.Add(-diskAge)) {
		// Polling adds a tenth at most to the wait.
		if wait.Sleep(ctx, min(max(Now().Sub(asked)/10, time.Millisecond), 50*time.Millisecond)) != nil {
			return
		}
	}
}

// measureOlder starts the measurements that were made too long ago. It reports whether there are any, or a
// filesystem reading is still awaited. A failed walk expires as soon as a reading of the cgroups does.
func (p *Provider) measureOlder(asked, oldestCgroups, oldestDisk Instant) (pending bool) {
	// A maximum age of zero would skip the rest that a large tree gets between walks.
	const anyAge = time.Nanosecond
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, reader := range p.pods {
		if reader.latest.Memory.Time < max(oldestCgroups, 1) {
			p.measureAllCgroups(anyAge)
			pending = true
		}
		if disk := reader.latest.Disk; disk.Time < max(oldestDisk, 1) || disk.Error != "" && disk.Time < oldestCgroups {
			p.startWalk(reader, anyAge)
			pending = true
		}
	}
	for _, mount := range p.mounts {
		pending = pending || mount.busySince != 0 && mount.busySince <= asked && mount.failure(asked) == nil
	}
	return pending
}
