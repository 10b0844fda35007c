// Package stats measures a node and its pods. A [Provider] fills a [Summary]
// from the kernel; the Summary itself is plain data.
package stats

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/cgroups"
)

// Instant is a time since boot: CLOCK_MONOTONIC in clock_gettime(2). Unlike wall time it never steps, and unlike
// Go's monotonic clock it means the same after a restart. Zero means "never".
type Instant int64

// Now returns the present Instant.
func Now() Instant {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // Fails only for an unknown clock.
	return Instant(now.Nano())
}

// Add returns the instant d later.
func (i Instant) Add(d time.Duration) Instant { return i + Instant(d) }

// Sub returns the time from earlier to i.
func (i Instant) Sub(earlier Instant) time.Duration { return time.Duration(i - earlier) }

// Wall returns the instant as wall time, by today's setting of the clock.
func (i Instant) Wall() time.Time { return time.Now().Add(i.Sub(Now())) }

// StallScale is the Capacity of the stall reading: its unit is 0.01% of the time.
const StallScale = 10_000

// Summary is the latest that is known about a node. Each value has its own time.
type Summary struct {
	Memory      Reading
	Allocatable Reading
	PIDs        Reading
	// Stall has as Available the share of time in which no task waited for memory. While its window fills,
	// after a start or an eviction, it has a Capacity and no Time.
	Stall       Reading
	Filesystems []Filesystem
	// PerCPUFree is the free memory on the kernel's per-processor lists, which Memory counts as in use. It is read
	// with the pods' memory.
	PerCPUFree int64     `json:",omitzero"`
	Overtaken  Overtaken `json:",omitzero"`
	// Pods is keyed by UID. It is shared between summaries and must not be changed.
	Pods map[string]Pod
}

// Overtaken says in which figures the pods that move are measured ahead of others that have no recent one. Those with
// a figure may then not be the first in rank.
type Overtaken struct{ Cgroups, Disk bool }

// Filesystem returns the filesystem of that name, if it is watched.
func (s *Summary) Filesystem(name string) (Filesystem, bool) {
	for _, filesystem := range s.Filesystems {
		if filesystem.Name == name {
			return filesystem, true
		}
	}
	return Filesystem{}, false
}

// Reading is how much of one resource the node has left.
type Reading struct {
	// Time is zero when the reading is unknown.
	Time Instant
	// Absent means that there is no such resource here, such as inodes on btrfs.
	Absent    bool
	Available int64
	Capacity  int64
	Decline   Trend
	// Drift is the decline per second over about a minute, which shows a slow leak.
	Drift int64
	// ActiveCache is the part of a memory reading's Available that the kubelet counts as used.
	ActiveCache int64 `json:",omitzero"`
}

// Trend is a rate per second. A rate needs two samples, so it may not be Known yet.
type Trend struct {
	Known bool
	// Recent covers about 0.2 s, which shows a hog that has just begun.
	Recent int64
	// Sustained covers about 1.5 s, which shows one that works in bursts.
	Sustained int64
}

// Filesystem is a watched filesystem. Those with equal Device are the same one.
type Filesystem struct {
	Name   string
	Path   string
	Mount  string
	Device uint64
	Bytes  Reading
	Inodes Reading
}

// Pod is what one pod uses.
type Pod struct {
	// Tracked is when the provider learned of the pod.
	Tracked Instant
	// Started is when it began to run, or zero if that is not known.
	Started Instant `json:",omitzero"`
	// Lineage is the target's.
	Lineage string `json:",omitempty"`

	Memory Usage
	Tasks  Usage
	// Footprint is the pod's memory with its cache. Its Growth is the rate at which
	// reclaim takes pages from it, which for a thrashing pod is the rate it reads them.
	Footprint Usage
	// OwnLimitStall is the share of time, out of StallScale, in which the pod
	// waited for memory while at its own limit.
	OwnLimitStall int64
	// OutsideAllocatable means that the pod is not beneath the pods' parent cgroup.
	OutsideAllocatable bool
	Disk               Disk
	// Cgroup is the raw reading behind Memory.
	Cgroup cgroups.Memory
}

// Usage is how much of one resource a pod holds, counted as the signal counts it.
type Usage struct {
	// Time is when the measurement began, or zero if none was made.
	Time Instant
	// Failed means that the measurement gave no answer.
	Failed bool
	Amount int64
	// Kept is the part of Amount that would stay after an eviction.
	Kept int64
	// Borrowed is the part of Kept that came by a reflink or hard link to other files. It took no space, and is no
	// part of Growth.
	Borrowed int64 `json:",omitzero"`
	Growth   Trend
}

// Measured reports whether Amount is a measurement, of whatever age.
func (u Usage) Measured() bool { return u.Time != 0 && !u.Failed }

// Disk is one measurement of all that a pod has on disk.
type Disk struct {
	Time Instant
	// Took is how long the measurement took.
	Took time.Duration `json:",omitzero"`
	// Error says why the measurement failed, in whole or in part. Devices and Parts then
	// hold what could be measured, which is a lower bound.
	Error string
	// Repeated means that there was an earlier measurement to compare with.
	Repeated bool
	Devices  []DeviceUsage
	Parts    []Part
}

// Part is the size of a [Directory] that has a name.
type Part struct {
	Kind, Name    string
	Device        uint64
	Bytes, Inodes int64
}

// DeviceUsage is what a pod has on one device.
type DeviceUsage struct {
	Device uint64
	Bytes  Usage
	Inodes Usage
	// BytesByKind splits Bytes by where they are, such as "scratch" or "unlinked".
	BytesByKind map[string]int64
	// Elsewhere is the part of Bytes and Inodes that no walk gives: what the pod has been seen to write outside its
	// directories, less what others have written within them. It is all Kept.
	Elsewhere Written `json:",omitzero"`
}

// Written is an amount of a filesystem, counted from when its writes began to be watched.
type Written struct {
	Bytes, Inodes int64
	Since         Instant
}

// On returns the usage on a device, which is a known zero if the pod was measured
// and has nothing there.
func (d Disk) On(device uint64) DeviceUsage {
	for _, usage := range d.Devices {
		if usage.Device == device {
			return usage
		}
	}
	none := Usage{Time: d.Time, Failed: d.Error != "", Growth: Trend{Known: d.Repeated}}
	return DeviceUsage{Device: device, Bytes: none, Inodes: none}
}

// Total returns what the pod's directories and deleted files hold on all devices together, with no rates.
func (d Disk) Total() (bytes, inodes Usage) {
	bytes = Usage{Time: d.Time, Failed: d.Error != ""}
	inodes = bytes
	for _, device := range d.Devices {
		beyond := device.Elsewhere
		bytes.Amount, bytes.Kept = bytes.Amount+device.Bytes.Amount-beyond.Bytes, bytes.Kept+device.Bytes.Kept-beyond.Bytes
		inodes.Amount, inodes.Kept = inodes.Amount+device.Inodes.Amount-beyond.Inodes, inodes.Kept+device.Inodes.Kept-beyond.Inodes
	}
	return bytes, inodes
}
