package stats

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/internal/sys/trend"
)

// stallWindow is the time over which a stall is averaged.
const stallWindow = 3 * time.Second

// nodeReader takes the readings whose cost does not depend on the number of pods.
type nodeReader struct {
	proc      procReader
	hierarchy cgroups.Hierarchy
	// node is nil on a host without cgroups.
	node *cgroups.Group

	podsPath    string
	pods        *cgroups.Group
	podsTriedAt Instant
	// These say whether the node's cgroup, and the pods' parent, had a limit at the last reading.
	memoryLimited, podsLimited bool
	pagesetsDue                Instant

	memory, allocatable, pids trend.Gauge
	stall, reclaim            trend.Series
	// notifier is nil unless the kernel is to notify.
	notifier atomic.Pointer[memoryNotifier]
}

// Accounting says how memory is counted.
type Accounting struct {
	// WorkingSet selects the kubelet's formula, in which active cache is not free.
	WorkingSet bool
	// Swap adds swap to the node's memory and to each pod's usage.
	Swap bool
	// Stall turns on the stall readings.
	Stall bool
}

func (a Accounting) used(memory cgroups.Memory) int64 {
	if a.WorkingSet {
		return memory.WorkingSet()
	}
	return memory.Unreclaimable()
}

func (a Accounting) withCache(reading Reading, activeFile int64) Reading {
	if !a.WorkingSet {
		reading.ActiveCache = activeFile
	}
	return reading
}

func (n *nodeReader) readMemory(now Instant, accounting Accounting) (Reading, error) {
	host, err := n.proc.meminfo()
	if err != nil {
		return Reading{}, err
	}
	limit := int64(cgroups.Unlimited)
	if n.node != nil {
		if limit, err = n.node.MemoryLimit(); err != nil {
			return Reading{}, err
		}
	}
	n.memoryLimited = limit < host.total
	arc := n.proc.arc(now)
	available, capacity := host.available+arc.reclaimable, min(host.total, limit)
	var swap swapDevices
	if host.swapTotal > 0 && (accounting.Swap || accounting.WorkingSet) {
		swap = n.proc.swapDevices()
	}

	usage, activeFile := int64(0), host.activeFile
	notifier := n.notifier.Load()
	if accounting.WorkingSet || limit != cgroups.Unlimited || notifier != nil {
		if n.node == nil {
			return Reading{}, errors.New("the working set cannot be read without cgroups")
		}
		memory, err := n.node.Memory()
		if err != nil {
			return Reading{}, err
		}
		if accounting.WorkingSet {
			// No cgroup is charged for zram or the ARC.
			uncharged := swap.zramMemory + arc.size - arc.reclaimable
			available = host.total - host.hugePages - uncharged - accounting.used(memory.WithoutHugePages())
		}
		available, usage = min(available, limit-accounting.used(memory)), memory.Usage
		if n.memoryLimited {
			activeFile = memory.ActiveFile
		}
	}

	if accounting.Swap {
		var used int64
		swapLimit := int64(cgroups.Unlimited)
		if n.node != nil {
			used, swapLimit = n.node.Swap()
		}
		// Room on zram is no room, since filling it takes memory.
		available = max(available, 0) + max(min(host.swapFree-(swap.zramSize-swap.zramUsed), swapLimit-used), 0)
		capacity += max(min(host.swapTotal-swap.zramSize, swapLimit), 0)
	}
	if notifier != nil {
		notifier.update(usage, available, capacity)
	}
	return accounting.withCache(recordReading(&n.memory, now, available, capacity), activeFile), nil
}

// MovePods changes Config.PodsCgroup.
func (p *Provider) MovePods(cgroup string) {
	p.nodeMu.Lock()
	defer p.nodeMu.Unlock()
	if p.node.podsPath == cgroup {
		return
	}
	if p.node.pods != nil {
		p.node.pods.Close()
	}
	p.node.pods, p.node.podsPath, p.node.podsTriedAt = nil, cgroup, 0
	p.node.allocatable.Reset()
}

// readAllocatable looks for the pods' parent, which may come and go with the pods.
func (n *nodeReader) readAllocatable(now Instant, accounting Accounting) (Reading, error) {
	if n.pods == nil && n.podsPath != "" && now.Sub(n.podsTriedAt) >= time.Second {
		n.podsTriedAt = now
		if n.pods, _ = n.hierarchy.Open(n.podsPath); n.pods != nil {
			n.pods.KeepFilesOpen()
		}
	}
	if n.pods == nil {
		return Reading{Absent: true}, nil
	}
	limit, err := n.pods.MemoryLimit()
	if cgroups.Gone(err) {
		n.pods.Close()
		n.pods, limit = nil, cgroups.Unlimited
	}
	if limit == cgroups.Unlimited {
		n.allocatable.Reset()
		return Reading{Absent: true}, nil
	}
	memory, memoryErr := n.pods.Memory()
	if err := errors.Join(err, memoryErr); err != nil {
		return Reading{}, err
	}
	return accounting.withCache(recordReading(&n.allocatable, now, limit-accounting.used(memory), limit), memory.ActiveFile), nil
}

func (n *nodeReader) readPIDs(now Instant) (Reading, error) {
	count, capacity, err := n.proc.tasks()
	if err != nil {
		return Reading{}, err
	}
	available := capacity - count
	if n.node != nil {
		limit, err := n.node.TaskLimit()
		if err != nil {
			return Reading{}, err
		}
		if limit != cgroups.Unlimited {
			if count, err = n.node.Tasks(); err != nil {
				return Reading{}, err
			}
			available, capacity = min(available, limit-count), min(capacity, limit)
		}
	}
	return recordReading(&n.pids, now, available, capacity), nil
}

// readStall counts a stall only while the node itself is reclaiming, because memory.pressure also includes the
// waits of any cgroup that is at its own limit.
func (n *nodeReader) readStall(now Instant) (Reading, error) {
	if n.node == nil {
		return Reading{}, errors.New("stalls cannot be read without cgroups")
	}
	total, err := n.node.MemoryStall()
	if err != nil {
		return Reading{}, err
	}
	reclaims, err := n.proc.reclaims()
	if err != nil {
		return Reading{}, err
	}
	hits, _ := n.node.LimitHits(false) // The host's root has no limit to hit.
	n.reclaim.Add(now.Sub(0), reclaims+hits, stallWindow)

	share, known := recordStall(&n.stall, now, total)
	if !known {
		return Reading{Capacity: StallScale}, nil
	}
	if !n.reclaim.Rising() {
		share = 0
	}
	return Reading{Time: now, Available: StallScale - share, Capacity: StallScale}, nil
}
