package stats

import (
	"context"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/internal/sys/trend"
)

// Target says where a pod's usage is to be found.
type Target struct {
	UID string
	// Lineage, if set, is the same for each run of a pod that gets a new UID when it is restarted.
	Lineage string
	// Started is when the pod began to run, or zero if that is not known.
	Started time.Time
	// Cgroups stay the caller's, who may close one once it is no longer tracked.
	Cgroups     cgroups.Set
	Directories []Directory
	// OutsideAllocatable means that the pod is not beneath Config.PodsCgroup.
	OutsideAllocatable bool
	// ScratchInMemory means that the tmpfs which the runtime gave the pod goes with it.
	ScratchInMemory bool
	// Ancestor, unless zero, is the process from which all the pod's others descend. While it lives, their counters say
	// what the pod has written. A container has none: the counters of its earlier runs and its execs are lost.
	Ancestor int
}

// podReader is one pod's history. Its fields are guarded by the provider's mutex.
type podReader struct {
	target Target
	// ctx ends the pod's walk when the pod is no longer tracked.
	ctx    context.Context
	cancel context.CancelFunc
	latest Pod

	memory, tasks, churn, stall, limitHits trend.Series

	// seenUsage is the cgroups' usage when it was last looked at, and moved says that a search for movers found it changed.
	seenUsage int64
	moved     bool

	shmem shmemShare
	swap  swapAccount
	// kernelMemory is what cgroup v1 does not sort into cache and the rest.
	kernelMemory int64

	diskPacer pacer
	disk      map[uint64]*deviceSeries
	// queue is where its walk waits, if one does. The figure of a batched walk may be published with others.
	queue   *walkQueue
	batched bool
	// written is what it has been seen to write, and writtenAtWalk that figure when its last walk began.
	written, writtenAtWalk int64
}

func newPodReader(ctx context.Context, target Target) *podReader {
	reader := &podReader{latest: Pod{Tracked: Now(), Lineage: target.Lineage, OutsideAllocatable: target.OutsideAllocatable}, disk: map[uint64]*deviceSeries{}}
	if !target.Started.IsZero() {
		reader.latest.Started = max(Now().Add(-time.Since(target.Started)), 0)
	}
	reader.ctx, reader.cancel = context.WithCancel(ctx)
	return reader
}

// keepFilesOpen saves most of a reading's system calls. It does nothing if the descriptors could exceed half of
// RLIMIT_NOFILE.
func keepFilesOpen(pods []podProbe) {
	const filesPerGroup = 8
	var groups cgroups.Set
	for _, pod := range pods {
		groups = append(groups, pod.groups...)
	}
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) == nil && uint64(len(groups))*filesPerGroup <= limit.Cur/2 {
		for _, group := range groups {
			group.KeepFilesOpen()
		}
	}
}

// cgroupSample is one reading of a pod's cgroups.
type cgroupSample struct {
	time                Instant
	accounting          Accounting
	memory              cgroups.Memory
	hasMemory, hasTasks bool
	tasks, swap, kernel int64
	swapWorth           float64
	stall               time.Duration
	limitHits           int64
}

// samplePod adds up the pod's cgroups. It skips one that cannot be read, whose container has just ended.
func samplePod(groups cgroups.Set, accounting Accounting, swapWorth float64) cgroupSample {
	total := cgroupSample{time: Now(), accounting: accounting, swapWorth: swapWorth}
	// A container between two runs has no cgroup, and holds nothing.
	total.hasMemory, total.hasTasks = len(groups) == 0, len(groups) == 0
	for _, group := range groups {
		if tasks, err := group.Tasks(); err == nil {
			total.tasks, total.hasTasks = total.tasks+tasks, true
		}
		memory, err := group.Memory()
		if err != nil {
			continue
		}
		total.memory, total.hasMemory = total.memory.Plus(memory), true
		total.kernel += group.UnsortedKernelMemory()
		if swapWorth > 0 {
			swap, _ := group.Swap()
			total.swap += swap
		}
		if accounting.Stall {
			// If these cannot be read, none of the pod's stall is put down to its own limit.
			stall, _ := group.MemoryStall()
			hits, _ := group.LimitHits(true)
			total.stall, total.limitHits = total.stall+stall, total.limitHits+hits
		}
	}
	return total
}

func (r *podReader) record(s cgroupSample, accounting Accounting, follows bool) {
	if s.time < r.latest.Memory.Time || s.accounting != accounting {
		return // The movers were read since, or the accounting has changed.
	}
	if !follows && s.time.Sub(r.latest.Memory.Time) > trend.SustainedWindow {
		for _, history := range []*trend.Series{&r.memory, &r.tasks, &r.churn, &r.stall, &r.limitHits} {
			history.Reset()
		}
		r.swap = swapAccount{}
	}
	failed := Usage{Time: s.time, Failed: true}
	r.latest.Memory, r.latest.Tasks, r.latest.Footprint = failed, failed, failed
	if s.hasTasks {
		r.latest.Tasks = recordUsage(&r.tasks, s.time, s.tasks, 0)
	}
	if !s.hasMemory {
		return
	}

	defer r.recordKept()
	r.latest.Cgroup, r.kernelMemory, r.seenUsage = s.memory, s.kernel, s.memory.Usage
	ordinary, swap := s.memory.WithoutHugePages(), r.swap.record(s.swap, s.swapWorth)
	r.latest.Memory = recordUsage(&r.memory, s.time, accounting.used(ordinary)+swap, 0)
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
	r.latest.Footprint = Usage{Time: s.time, Amount: ordinary.Usage + swap, Growth: churn}
}

// MeasureCgroups starts a reading of every pod's memory and tasks, unless the last
// is younger than maxAge. A maxAge of zero means that somebody is waiting.
func (p *Provider) MeasureCgroups(maxAge time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.measureMovers(maxAge) && maxAge > 0 {
		maxAge = max(maxAge, manyPodsMaxAge)
	}
	p.measureAllCgroups(maxAge)
}

// measureAllCgroups needs p.mu held.
func (p *Provider) measureAllCgroups(maxAge time.Duration) {
	if len(p.pods) > 0 && p.cgroupsPacer.start(Now(), maxAge) {
		go p.samplePods(p.podProbes(), p.accounting, &p.cgroupsPacer)
	}
}

// podProbe is what it takes to read a pod without the provider's mutex.
type podProbe struct {
	reader *podReader
	groups cgroups.Set
	// known and growth are the memory usage and its rate at the last reading, and drift how far they may be out.
	known, growth, drift int64
}

// podProbes needs p.mu held.
func (p *Provider) podProbes() []podProbe {
	pods := make([]podProbe, 0, len(p.pods))
	for _, r := range p.pods {
		pods = append(pods, podProbe{reader: r, groups: r.target.Cgroups, known: r.seenUsage, growth: r.latest.Memory.Growth.Recent})
	}
	return pods
}

// samplePods is the measurement that the pacer has started.
func (p *Provider) samplePods(probed []podProbe, accounting Accounting, pacer *pacer) {
	began, pods := Now(), probed
	switch pacer {
	case &p.moversPacer:
		pods = findMovers(probed)
	case &p.cgroupsPacer:
		keepFilesOpen(pods)
		p.measurePagesets(accounting)
	}
	p.nodeMu.Lock()
	swapWorth := p.node.swapWorth(accounting)
	p.nodeMu.Unlock()
	samples := make([]cgroupSample, len(pods))
	for i, pod := range pods {
		samples[i] = samplePod(pod.groups, accounting, swapWorth)
		yieldProcessor(i)
	}
	p.mu.Lock()
	follows := pacer.finish(began) && pacer == &p.cgroupsPacer
	if pacer == &p.moversPacer {
		for _, pod := range probed {
			pod.reader.seenUsage, pod.reader.moved = pod.known, pod.drift >= leastMove
		}
	}
	for i, pod := range pods {
		pod.reader.record(samples[i], p.accounting, follows)
	}
	p.startSurvey()
	p.podsChanged = p.podsChanged || len(pods) > 0
	p.mu.Unlock()
	p.config.Changed()
}
