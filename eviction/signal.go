package eviction

import (
	"slices"
	"strings"

	"github.com/evictd/evictd/stats"
)

// Signal names something that is watched against a threshold.
type Signal string

// The built-in signals. A further filesystem called NAME adds NAME.available and
// NAME.inodesFree.
const (
	MemoryAvailable            Signal = "memory.available"
	AllocatableMemoryAvailable Signal = "allocatableMemory.available"
	NodeFsAvailable            Signal = "nodefs.available"
	NodeFsInodesFree           Signal = "nodefs.inodesFree"
	ImageFsAvailable           Signal = "imagefs.available"
	ImageFsInodesFree          Signal = "imagefs.inodesFree"
	ContainerFsAvailable       Signal = "containerfs.available"
	ContainerFsInodesFree      Signal = "containerfs.inodesFree"
	PIDAvailable               Signal = "pid.available"

	// MemoryStall is the share of time in which tasks wait for memory. Its
	// threshold is a percentage, and is met when the stall is above it.
	MemoryStall Signal = "memory.stall"

	// These take no threshold. They are recorded for a pod that passed one of its own
	// storage limits, or whose eviction was requested.
	PodStorageLimit       Signal = "ephemeralpodfs.limit"
	ContainerStorageLimit Signal = "ephemeralcontainerfs.limit"
	VolumeLimit           Signal = "emptydirfs.limit"
	Manual                Signal = "manual"
)

const (
	bytesSuffix  = ".available"
	inodesSuffix = ".inodesFree"
)

// FilesystemSignals returns the two signals of the named filesystem.
func FilesystemSignals(name string) (bytes, inodes Signal) {
	return Signal(name + bytesSuffix), Signal(name + inodesSuffix)
}

// signalRow is all that the core knows of a signal.
type signalRow struct {
	resource Resource
	// reading picks the node's figure, and usage a pod's, counted in the same way. Both are
	// nil for a filesystem's signal, whose figures are found by name and device.
	reading func(*stats.Summary) stats.Reading
	usage   func(stats.Pod) stats.Usage
	// stall marks a share of time, which is met above its threshold and cannot run out.
	stall bool
	// recordOnly marks a signal that takes no threshold.
	recordOnly bool
}

var signalTable = map[Signal]signalRow{
	MemoryAvailable: {
		resource: Memory,
		reading:  func(s *stats.Summary) stats.Reading { return s.Memory },
		usage:    func(p stats.Pod) stats.Usage { return p.Memory },
	},
	AllocatableMemoryAvailable: {
		resource: Memory,
		reading:  func(s *stats.Summary) stats.Reading { return s.Allocatable },
		usage:    allocatableUsage,
	},
	MemoryStall: {
		resource: Memory, stall: true,
		reading: func(s *stats.Summary) stats.Reading { return s.Stall },
		usage:   func(p stats.Pod) stats.Usage { return p.Footprint },
	},
	PIDAvailable: {
		resource: PIDs,
		reading:  func(s *stats.Summary) stats.Reading { return s.PIDs },
		usage:    func(p stats.Pod) stats.Usage { return p.Tasks },
	},
	PodStorageLimit:       {resource: Storage, recordOnly: true},
	ContainerStorageLimit: {resource: Storage, recordOnly: true},
	VolumeLimit:           {resource: Storage, recordOnly: true},
	Manual:                {resource: Storage, recordOnly: true},
}

func allocatableUsage(of stats.Pod) stats.Usage {
	if of.OutsideAllocatable {
		return stats.Usage{Time: of.Memory.Time, Growth: stats.Trend{Known: true}}
	}
	return of.Memory
}

// row takes a signal that is not in the table for a filesystem's.
func (s Signal) row() signalRow {
	if row, listed := signalTable[s]; listed {
		return row
	}
	if strings.HasSuffix(string(s), inodesSuffix) {
		return signalRow{resource: Inodes}
	}
	return signalRow{resource: Storage}
}

// Signals returns the signals that exist in a summary, known or not.
func Signals(summary *stats.Summary) []Signal {
	signals := []Signal{MemoryAvailable, AllocatableMemoryAvailable, MemoryStall}
	for _, filesystem := range summary.Filesystems {
		bytes, inodes := FilesystemSignals(filesystem.Name)
		signals = append(signals, bytes, inodes)
	}
	return slices.DeleteFunc(append(signals, PIDAvailable), func(s Signal) bool { return s.latest(summary).Absent })
}

// Resource is what a signal counts.
type Resource string

// The resources, as the kubelet's messages name them.
const (
	Memory  Resource = "memory"
	Storage Resource = "ephemeral-storage"
	Inodes  Resource = "inodes"
	PIDs    Resource = "pids"
)

// Resource returns what the signal counts.
func (s Signal) Resource() Resource { return s.row().resource }

func (r Resource) onDisk() bool { return r == Storage || r == Inodes }

func (r Resource) traits() *resourceTraits {
	switch r {
	case Memory:
		return &memoryTraits
	case Inodes:
		return &inodeTraits
	case PIDs:
		return &pidTraits
	default:
		return &storageTraits
	}
}

func (r Resource) noise() int64 { return r.traits().noise }

// Unit is what a signal's readings and thresholds are in.
type Unit string

// The units.
const (
	Bytes Unit = "bytes"
	Count Unit = "count"
	// TimeShare is out of [stats.StallScale]. A reading has as Available the share that was not
	// lost, and a threshold's Value is the share that may be.
	TimeShare Unit = "time-share"
)

// Unit returns what the signal's readings and thresholds are in.
func (s Signal) Unit() Unit {
	if s.row().stall {
		return TimeShare
	}
	return s.Resource().traits().unit
}

// Filesystem returns the name of the filesystem that the signal watches, or "".
func (s Signal) Filesystem() string {
	if _, listed := signalTable[s]; listed {
		return ""
	}
	name, _, _ := strings.Cut(string(s), ".")
	return name
}

// Reading returns the signal's reading in the summary. One that is too old to
// go by comes back as unknown.
func (s Signal) Reading(summary *stats.Summary, now stats.Instant) stats.Reading {
	reading := s.latest(summary)
	if now.Sub(reading.Time) > shortTimeout {
		return stats.Reading{Absent: reading.Absent}
	}
	return reading
}

func (s Signal) latest(summary *stats.Summary) stats.Reading {
	row := s.row()
	if row.reading != nil {
		return row.reading(summary)
	}
	switch filesystem, watched := summary.Filesystem(s.Filesystem()); {
	case !watched:
		return stats.Reading{Absent: true}
	case row.resource == Inodes:
		return filesystem.Inodes
	default:
		return filesystem.Bytes
	}
}

func (s Signal) pool(summary *stats.Summary) pool {
	filesystem, _ := summary.Filesystem(s.Filesystem())
	return pool{Resource: s.Resource(), Device: filesystem.Device}
}
