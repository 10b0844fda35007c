package stats

import (
	"context"
	"maps"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/internal/sys/trend"
)

// Target says where a pod's usage is to be found.
type Target struct {
	UID string
	// Started is when the pod began to run, or zero if that is not known.
	Started time.Time
	// Cgroups stay the caller's, who may close one once it is no longer tracked.
	Cgroups     cgroups.Set
	Directories []Directory
	// OutsideAllocatable means that the pod is not beneath Config.PodsCgroup.
	OutsideAllocatable bool
	// ScratchInMemory means that files on tmpfs go with the pod.
	ScratchInMemory bool
}

// podReader is one pod's history. Its fields are guarded by the provider's mutex.
type podReader struct {
	target Target
	// ctx ends the pod's walk when the pod is no longer tracked.
	ctx    context.Context
	cancel context.CancelFunc
	latest Pod

	memory, tasks, churn, stall, limitHits trend.Series

	diskLane lane
	disk     map[uint64]*deviceSeries
}

func newPodReader(ctx context.Context, target Target) *podReader {
	reader := &podReader{latest: Pod{Tracked: Now(), OutsideAllocatable: target.OutsideAllocatable}, disk: map[uint64]*deviceSeries{}}
	if !target.Started.IsZero() {
		reader.latest.Started = max(Now().Add(-time.Since(target.Started)), 0)
	}
	reader.ctx, reader.cancel = context.WithCancel(ctx)
	return reader
}

// keepFilesOpen spares each reading most of its system calls, unless the descriptors could come to more than
// half of those that the process may have.
func keepFilesOpen(pods []cgroups.Set) {
	const filesPerGroup = 8
	groups := slices.Concat(pods...)
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) == nil && uint64(len(groups))*filesPerGroup <= limit.Cur/2 {
		for _, group := range groups {
			group.KeepFilesOpen()
		}
	}
}

// cgroupSample is one look at a pod's cgroup.
type cgroupSample struct {
	time                Instant
	accounting          Accounting
	memory              cgroups.Memory
	memoryErr, tasksErr error
	tasks, swap, kernel int64
	stall               time.Duration
	limitHits           int64
}

// samplePod adds up the pod's cgroups. One that cannot be read is that of a container
// which has just ended, unless none can be.
func samplePod(groups cgroups.Set, accounting Accounting) cgroupSample {
	total := cgroupSample{time: Now(), accounting: accounting, memoryErr: os.ErrClosed, tasksErr: os.ErrClosed}
	for _, group := range groups {
		s := sampleCgroup(group, accounting)
		if s.tasksErr == nil {
			total.tasks, total.tasksErr = total.tasks+s.tasks, nil
		}
		if s.memoryErr == nil {
			total.memory, total.memoryErr = total.memory.Plus(s.memory), nil
			total.swap, total.kernel = total.swap+s.swap, total.kernel+s.kernel
			total.stall, total.limitHits = total.stall+s.stall, total.limitHits+s.limitHits
		}
	}
	return total
}

func sampleCgroup(group *cgroups.Group, accounting Accounting) (s cgroupSample) {
	s.memory, s.memoryErr = group.Memory()
	s.kernel = group.UnsortedKernelMemory()
	s.tasks, s.tasksErr = group.Tasks()
	if accounting.Swap {
		s.swap, _ = group.Swap()
	}
	if accounting.Stall {
		// Without these the pod merely is not excused for a stall of its own making.
		s.stall, _ = group.MemoryStall()
		s.limitHits, _ = group.LimitHits(true)
	}
	return s
}

func (r *podReader) record(s cgroupSample, accounting Accounting, follows bool) {
	if s.time < r.latest.Memory.Time || s.accounting != accounting {
		return // A reading of the movers has overtaken it, or a reload has.
	}
	if !follows {
		for _, history := range []*trend.Series{&r.memory, &r.tasks, &r.churn, &r.stall, &r.limitHits} {
			history.Reset()
		}
	}
	failed := Usage{Time: s.time, Failed: true}
	r.latest.Memory, r.latest.Tasks, r.latest.Footprint = failed, failed, failed
	if s.tasksErr == nil {
		r.latest.Tasks = recordUsage(&r.tasks, s.time, s.tasks, 0)
	}
	if s.memoryErr != nil {
		return
	}

	// Shared memory that nobody has mapped is taken to be tmpfs files, which stay.
	kept := s.kernel
	if !r.target.ScratchInMemory {
		kept += max(s.memory.Shmem-s.memory.Mapped, 0)
	}
	r.latest.Cgroup = s.memory
	r.latest.Memory = recordUsage(&r.memory, s.time, accounting.used(s.memory)+s.swap, kept)
	if !accounting.Stall {
		return
	}

	churn := Trend(r.churn.Record(s.time.Sub(0), s.memory.Churn*int64(os.Getpagesize())))
	share, _ := recordStall(&r.stall, s.time, s.stall)
	r.limitHits.Add(s.time.Sub(0), s.limitHits, stallWindow)
	r.latest.OwnLimitStall = 0
	if r.limitHits.Rising() {
		r.latest.OwnLimitStall, churn = share, Trend{Known: churn.Known}
	}
	r.latest.Footprint = Usage{Time: s.time, Amount: s.memory.Usage + s.swap, Kept: kept, Growth: churn}
}

// MeasureCgroups starts a reading of every pod's memory and tasks, unless the last
// is younger than maxAge. A maxAge of zero means that somebody is waiting.
func (p *Provider) MeasureCgroups(maxAge time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.measureMovers(maxAge) && maxAge > 0 {
		maxAge = max(maxAge, crowdAge)
	}
	p.measureAllCgroups(maxAge)
}

// measureAllCgroups needs p.mu held.
func (p *Provider) measureAllCgroups(maxAge time.Duration) {
	if len(p.pods) == 0 || !p.cgroupsLane.start(Now(), maxAge) {
		return
	}
	readers, accounting := slices.Collect(maps.Values(p.pods)), p.accounting
	groups := make([]cgroups.Set, len(readers))
	for i, reader := range readers {
		groups[i] = reader.target.Cgroups
	}
	go func() {
		began := Now()
		keepFilesOpen(groups)
		samples := make([]cgroupSample, len(groups))
		for i, group := range groups {
			samples[i] = samplePod(group, accounting)
			giveWay(i)
		}
		p.mu.Lock()
		follows := p.cgroupsLane.finish(began)
		for i, reader := range readers {
			reader.record(samples[i], p.accounting, follows)
		}
		p.podsChanged = true
		p.mu.Unlock()
		p.changed()
	}()
}
