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
func (s Signal) Resource() Resource {
	switch {
	case s == MemoryAvailable, s == AllocatableMemoryAvailable, s == MemoryStall:
		return Memory
	case s == PIDAvailable:
		return PIDs
	case strings.HasSuffix(string(s), inodesSuffix):
		return Inodes
	default:
		return Storage
	}
}

// Filesystem returns the name of the filesystem that the signal watches, or "".
func (s Signal) Filesystem() string {
	if !s.Resource().onDisk() || s == Manual || strings.HasSuffix(string(s), ".limit") {
		return ""
	}
	name, _, _ := strings.Cut(string(s), ".")
	return name
}

func (r Resource) onDisk() bool { return r == Storage || r == Inodes }
