package eviction

import (
	"cmp"
	"slices"

	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

// enforceStorageLimits evicts every pod that is over its own limit.
func (p *pass) enforceStorageLimits() {
	if p.policy.IgnoreStorageLimits {
		return
	}
	var limited []*pod.Pod
	for i := range p.Pods {
		if candidate := &p.Pods[i]; (candidate.Limits.EphemeralStorage > 0 || len(candidate.PartLimits) > 0) &&
			(!slices.Contains(p.state.Evicted, candidate.UID) || p.victimInGrace(candidate.UID).graceUnforced()) &&
			p.setback(candidate.UID, true) == "" {
			limited = append(limited, candidate)
		}
	}
	slices.SortFunc(limited, func(a, b *pod.Pod) int { return cmp.Compare(a.UID, b.UID) })

	for _, candidate := range limited {
		disk := p.Summary.Pods[candidate.UID].Disk
		nearest := p.nearestLimit(candidate, disk)
		// A pod is measured as often as it could reach its limit.
		maxAge := min(max(timeToUse(max(nearest.limit-nearest.used, 0), limitFillRate), secondLook), watchPeriod)
		switch over := nearest.used > nearest.limit && p.within(longTimeout, disk.Time); {
		case over && !candidate.Evictable():
			p.decision.OverLimit = append(p.decision.OverLimit, Excess{candidate.Ref, nearest.message()})
			maxAge = watchPeriod
		case over && !p.backsOff(candidate):
			p.evictOverLimit(candidate, disk, nearest)
			continue
		}
		p.decision.Measure = append(p.decision.Measure, Measurement{Resource: Storage, UID: candidate.UID, MaxAge: maxAge})
		p.lookAgainIn(maxAge)
	}
}

// storageLimit is one of a pod's limits, with what counts against it.
type storageLimit struct {
	signal      Signal
	name        string
	limit, used int64
}

// nearestLimit returns the first limit that is passed, in the kubelet's order, or else the
// one with the least room.
func (p *pass) nearestLimit(of *pod.Pod, disk stats.Disk) storageLimit {
	var volumes, whole, containers []storageLimit
	if of.Limits.EphemeralStorage > 0 {
		used, _ := disk.Total()
		whole = []storageLimit{{PodStorageLimit, "", of.Limits.EphemeralStorage, used.Amount}}
	}
	nodefs, _ := p.Summary.Filesystem(NodeFsAvailable.Filesystem())
	for _, limit := range of.PartLimits {
		var used int64
		for _, part := range disk.Parts {
			// The kubelet leaves out a layer that is on a disk of its own.
			if part.Name == limit.Name && limit.Volume == (part.Kind == stats.KindVolume) && (part.Kind != stats.KindLayer || part.Device == nodefs.Device) {
				used = sum(used, part.Bytes)
			}
		}
		if limit.Volume {
			volumes = append(volumes, storageLimit{VolumeLimit, limit.Name, limit.Bytes, used})
		} else {
			containers = append(containers, storageLimit{ContainerStorageLimit, limit.Name, limit.Bytes, used})
		}
	}
	room := func(l storageLimit) int64 { return max(l.limit-l.used, -1) }
	return slices.MinFunc(slices.Concat(volumes, whole, containers), func(a, b storageLimit) int { return cmp.Compare(room(a), room(b)) })
}

func (p *pass) evictOverLimit(offender *pod.Pod, disk stats.Disk, passed storageLimit) {
	total, _ := disk.Total()
	byKind := map[string]int64{}
	for _, device := range disk.Devices {
		for kind, bytes := range device.BytesByKind {
			byKind[kind] += bytes
		}
	}

	// What comes back is watched on the filesystem that gets the most.
	v := victim{Pod: offender.Ref, Watch: NodeFsAvailable}
	for _, filesystem := range p.Summary.Filesystems {
		if bytes := disk.On(filesystem.Device).Bytes; bytes.Amount-bytes.Kept > v.Expected {
			v.Watch, _ = FilesystemSignals(filesystem.Name)
			v.Expected = bytes.Amount - bytes.Kept
		}
	}
	v.Pool, v.Lowest = v.Watch.pool(&p.Summary), initialLowest(v.Watch.latest(&p.Summary))
	v.Kept = disk.On(v.Pool.Device).Bytes.Kept
	p.attribute(&v, offender)

	p.begin(v, &Reason{
		Signal: passed.signal, Threshold: passed.limit, Shortfall: passed.used - passed.limit, Need: passed.used - passed.limit,
		Code: CodeOverLimit, Verdict: "evicting " + offender.String() + ": it is over its own limit",
		Ranking: []Rank{{
			Ref: offender.Ref, Priority: offender.Priority, Request: offender.Requests.EphemeralStorage,
			Usage: &total.Amount, UsageByKind: byKind, Relief: total.Amount - total.Kept, Fate: FateVictim,
		}},
	}, passed.message())
}
