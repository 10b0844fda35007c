package eviction

import (
	"cmp"
	"slices"
	"time"

	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

const (
	// A pod with a storage limit is measured as often as it could reach the limit
	// at limitFillRate bytes a second, within these bounds.
	limitFillRate      = 256 << 20
	shortestLimitCheck = 250 * time.Millisecond
	longestLimitCheck  = 10 * time.Second
)

// enforceStorageLimits evicts every pod that is over its own limit.
func (p *pass) enforceStorageLimits() {
	if p.policy.IgnoreStorageLimits {
		return
	}
	var limited []*pod.Pod
	for i := range p.Pods {
		if candidate := &p.Pods[i]; candidate.Limits.EphemeralStorage > 0 && candidate.Evictable() &&
			!slices.Contains(p.state.Evicted, candidate.UID) {
			limited = append(limited, candidate)
		}
	}
	slices.SortFunc(limited, func(a, b *pod.Pod) int { return cmp.Compare(a.UID, b.UID) })

	for _, candidate := range limited {
		disk, limit := p.Summary.Pods[candidate.UID].Disk, candidate.Limits.EphemeralStorage
		used, _ := disk.Total()
		if used.Amount > limit && used.Measured() && p.within(usageLifetime, used.Time) {
			p.evictOverLimit(candidate, disk, used)
			continue
		}
		maxAge := min(max(timeToUse(max(limit-used.Amount, 0), limitFillRate), shortestLimitCheck), longestLimitCheck)
		p.decision.Measure = append(p.decision.Measure, Measurement{Resource: Storage, UID: candidate.UID, MaxAge: maxAge})
		p.lookAgainIn(maxAge)
	}
}

func (p *pass) evictOverLimit(offender *pod.Pod, disk stats.Disk, total stats.Usage) {
	used, limit := total.Amount, offender.Limits.EphemeralStorage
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
	v.Pool, v.Lowest = v.Watch.pool(&p.Summary), v.Watch.latest(&p.Summary).Available
	v.Kept = disk.On(v.Pool.Device).Bytes.Kept

	p.begin(v, &Reason{
		Signal: PodStorageLimit, Threshold: limit, Shortfall: used - limit, Need: used - limit,
		Verdict: "evicting " + offender.String() + ": it is over its own limit",
		Ranking: []Rank{{
			Ref: offender.Ref, Priority: offender.Priority, Request: offender.Requests.EphemeralStorage,
			Usage: &used, UsageByKind: byKind, Relief: used - total.Kept, Fate: FateVictim,
		}},
	}, limitMessage(limit, used))
}
