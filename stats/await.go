package stats

import (
	"context"
	"time"
)

// Await measures what is older than maxAge about the pods. It returns when that and
// the filesystem readings under way have come in, or when the context ends.
func (p *Provider) Await(ctx context.Context, maxAge time.Duration) {
	// Any age but zero leaves a large tree its rest between walks.
	const unhurried = time.Nanosecond
	asked := Now()
	oldest := asked.Add(-maxAge)
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		waiting := p.readingMountSince(asked)
		for uid, pod := range p.Summary().Pods {
			if pod.Memory.Time < oldest {
				waiting = true
				p.MeasureCgroups(unhurried)
			}
			if pod.Disk.Time < oldest {
				waiting = true
				p.MeasureDisk(uid, unhurried)
			}
		}
		if !waiting {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

func (p *Provider) readingMountSince(asked Instant) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, mount := range p.mounts {
		if mount.busySince != 0 && mount.busySince <= asked && mount.failure(asked) == nil {
			return true
		}
	}
	return false
}
