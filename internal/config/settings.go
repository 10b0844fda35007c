// Package config turns defaults, files and flags into validated settings.
package config

import (
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/pod"
)

// The runtimes that --runtime accepts.
const (
	RuntimeLocal   = "local"
	RuntimeSystemd = "systemd"
)

// Settings are everything that the agent is told. Paths are absolute and clean.
type Settings struct {
	Policy eviction.Policy

	// WorkingSet selects the kubelet's formula for memory.
	WorkingSet bool
	// CountSwap adds swap to memory.available and to each pod's usage.
	CountSwap bool
	// Filesystems are watched beside nodefs, imagefs and containerfs, sorted by name.
	Filesystems []Filesystem

	Runtimes    []string
	SystemdPods []SystemdPod

	NodeName   string
	NodeCgroup string
	RootDir    string
	StateDir   string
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
}

// Filesystem is a further filesystem, watched under a name of its own.
type Filesystem struct {
	Name string
	Path string
}

// SystemdPod opts units or cgroups in as pods. Exactly one of Unit and Cgroup is
// set, to a path.Match pattern.
type SystemdPod struct {
	Unit        string
	Cgroup      string
	Priority    int32
	Requests    pod.Resources
	GracePeriod time.Duration
	// Charge lists directories that count as the pod's. "%n" in one stands for
	// the pod's name and "%i" for the instance of a template unit.
	Charge []string
}
