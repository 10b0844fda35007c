// Package config turns defaults, files and flags into validated settings.
package config

import (
	"time"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/hooks"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/stats"
)

// Settings are everything that the agent is told. Paths are absolute and clean.
type Settings struct {
	runtime.Settings
	Policy eviction.Policy

	// WorkingSet selects the kubelet's formula for memory.
	WorkingSet bool
	// CountSwap adds swap on disks to memory.available and to each pod's usage.
	CountSwap bool
	// MemcgNotification has the kernel wake the agent at the memory threshold, where it can.
	MemcgNotification bool
	// Filesystems are watched beside nodefs, imagefs and containerfs, sorted by name.
	Filesystems []stats.Watched

	// ReserveBytes is the size of the file kept on each watched filesystem; zero for none.
	ReserveBytes int64

	// TrimLogsTo is how much of a container's log survives disk pressure; zero for all.
	TrimLogsTo int64

	// MaxPause is the deadline of a pause; zero for no pausing.
	MaxPause time.Duration
	// CleanupAllowance is what a clean-up job may write; zero for no such jobs.
	CleanupAllowance int64

	// KubeletConfig is the file that has the kubelet's own thresholds.
	KubeletConfig string
	// backstop has the kubelet's settings, or is nil. KubeletSource says where they are from, and
	// kubeletTrouble why they are missing or in doubt.
	backstop       *loader
	KubeletSource  string
	kubeletTrouble string
	// following means that some threshold is the kubelet's plus a lead.
	following bool
	// DaemonSet is "NAMESPACE/NAME" of the one that runs the agent, or empty.
	DaemonSet string

	// Admission has the limits on new pods, and ReservationPeriod is how long quota is
	// kept for a pod that has been admitted and has not started.
	Admission         admission.Rules
	ReservationPeriod time.Duration

	Hooks           []hooks.Hook
	EventBufferSize int

	// RootDirGiven is false if RootDir is a default, which a runtime may improve on.
	RootDirGiven bool
	StateDir     string
	// RunDir holds what must outlast the agent but not the boot.
	RunDir string
	Socket string
	// Listen is empty when there is to be no TCP listener.
	Listen string
	DryRun bool

	LogFormat string // "text" or "json"
	LogLevel  string // "debug", "info", "warn" or "error"

	// Warnings are about settings that are valid but probably not what was meant.
	Warnings []string

	// Thresholds and Effective say what is in effect and where it was set.
	Thresholds []ThresholdSetting
	Effective  []Setting

	// given is nil in settings that are not the agent's own.
	given *given
}
