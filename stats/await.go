package stats

import (
	"context"
	"time"
)

// Await measures what is older than maxAge about the pods. It returns when that and
// the filesystem readings under way have come in, or when the context ends.
func (p *Provider) Await(ctx context.Context, maxAge time.Duration) {
	asked := Now()
	oldest := asked.Add(-maxAge)
	for {
		// Any age but zero leaves a large tree its rest between walks.
		const unhurried = time.Nanosecond
		cgroups, disks := p.olderThan(oldest)
		if cgroups {
			p.MeasureCgroups(unhurried)
		}
		for _, uid := range disks {
			p.MeasureDisk(uid, unhurried)
		}
		if !cgroups && len(disks) == 0 && !p.readingMountSince(asked) {
			return
		}
		// Looking again adds a tenth at most to the wait.
		pause := min(max(Now().Sub(asked)/10, time.Millisecond), 50*time.Millisecond)
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

// olderThan reports whether any pod's cgroups were last read before the instant, and whose disk usage was.
func (p *Provider) olderThan(oldest Instant) (cgroups bool, disks []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for uid, reader := range p.pods {
		cgroups = cgroups || reader.latest.Memory.Time < oldest
		if reader.latest.Disk.Time < oldest {
			disks = append(disks, uid)
		}
	}
	return cgroups, disks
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
