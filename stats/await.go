package stats

import (
	"context"
	"time"

	"github.com/evictd/evictd/internal/sys/wait"
)

// Await measures the pods' cgroups and disk usage, where they are older than those ages. It
// returns when that and the filesystem readings under way have come in, or when the context ends.
func (p *Provider) Await(ctx context.Context, cgroupsAge, diskAge time.Duration) {
	asked := Now()
	for {
		// A maximum age of zero would skip the rest that a large tree gets between walks.
		const anyAge = time.Nanosecond
		cgroups, disks := p.olderThan(asked.Add(-cgroupsAge), asked.Add(-diskAge))
		if cgroups {
			p.mu.Lock()
			p.measureAllCgroups(anyAge)
			p.mu.Unlock()
		}
		for _, uid := range disks {
			p.MeasureDisk(uid, anyAge)
		}
		if !cgroups && len(disks) == 0 && !p.readingMountSince(asked) {
			return
		}
		// Polling adds a tenth at most to the wait.
		if wait.Sleep(ctx, min(max(Now().Sub(asked)/10, time.Millisecond), 50*time.Millisecond)) != nil {
			return
		}
	}
}

// olderThan reports whether any pod's cgroups were read too long ago, and lists the pods whose disk usage was. A
// failed walk expires as soon as a reading of the cgroups does.
func (p *Provider) olderThan(oldestCgroups, oldestDisk Instant) (cgroups bool, disks []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for uid, reader := range p.pods {
		cgroups = cgroups || reader.latest.Memory.Time < max(oldestCgroups, 1)
		if disk := reader.latest.Disk; disk.Time < max(oldestDisk, 1) || disk.Error != "" && disk.Time < oldestCgroups {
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
