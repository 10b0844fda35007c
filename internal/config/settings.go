// Package config turns defaults, files and flags into validated settings.
package config

import (
	"slices"
	"time"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/gc"
	"github.com/evictd/evictd/internal/hooks"
	"github.com/evictd/evictd/pod"
)

// The runtimes that --runtime accepts.
const (
	RuntimeLocal      = "local"
	RuntimeSystemd    = "systemd"
	RuntimeCRI        = "cri"
	RuntimeDocker     = "docker"
	RuntimeRunc       = "runc"
	RuntimeKubernetes = "kubernetes"
)

// Settings are everything that the agent is told. Paths are absolute and clean.
type Settings struct {
	Policy eviction.Policy

	// WorkingSet selects the kubelet's formula for memory.
	WorkingSet bool
	// CountSwap adds swap to memory.available and to each pod's usage.
	CountSwap bool
	// MemcgNotification has the kernel wake the agent at the memory threshold, where it can.
	MemcgNotification bool
	// Filesystems are watched beside nodefs, imagefs and containerfs, sorted by name.
	Filesystems []Filesystem

	Runtimes    []string
	SystemdPods []SystemdPod

	// CRISocket and ImageSocket are the paths of CRI's two services.
	CRISocket, ImageSocket string
	// NRIGate has containerd or CRI-O ask the agent, at NRISocket, before it starts a pod.
	NRIGate       bool
	NRISocket     string
	DockerSockets []string
	RuncRoots     []string
	// Disposable has patterns for the containers that may be removed with their data.
	Disposable []string
	GC         gc.Policy
	// ReserveBytes is the size of the file kept on each watched filesystem; zero for none.
	ReserveBytes int64

	// Kubeconfig is empty in a pod, which has its service account.
	Kubeconfig string
	// KubeletConfig is the file that has the kubelet's own thresholds.
	KubeletConfig      string
	kubeletConfigGiven bool
	backstop           backstop
	// DaemonSet is "NAMESPACE/NAME" of the one that runs the agent, or empty.
	DaemonSet string
	// MemoryTaintEffect is "PreferNoSchedule" or "NoSchedule".
	MemoryTaintEffect string
	// ProtectingNamespaces has patterns for the namespaces whose pods may protect themselves.
	ProtectingNamespaces []string

	// Admission has the limits on new pods, and ReservationPeriod is how long quota is
	// kept for a pod that has been admitted and has not started.
	Admission         admission.Rules
	ReservationPeriod time.Duration

	Hooks           []hooks.Hook
	EventBufferSize int

	NodeName   string
	NodeCgroup string
	RootDir    string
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
}

// Uses reports whether any of the runtimes is named.
func (s *Settings) Uses(runtimes ...string) bool {
	return slices.ContainsFunc(runtimes, func(name string) bool { return slices.Contains(s.Runtimes, name) })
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
