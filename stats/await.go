package stats

import (
	"context"
	"time"
)

// Await measures the pods' cgroups and disk usage, where they are older than those ages. It
// returns when that and the filesystem readings under way have come in, or when the context ends.
func (p *Provider) Await(ctx context.Context, cgroupsAge, diskAge time.Duration) {
	asked := Now()
	for {
		// Any age but zero leaves a large tree its rest between walks.
		const unhurried = time.Nanosecond
		cgroups, disks := p.olderThan(asked.Add(-cgroupsAge), asked.Add(-diskAge))
		if cgroups {
			p.mu.Lock()
			p.measureAllCgroups(unhurried)
			p.mu.Unlock()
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

// olderThan reports whether any pod's cgroups were last read too long ago, and whose disk usage was.
// A failed walk is kept no longer than a reading of the cgroups.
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
