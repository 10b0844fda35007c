package runtime

import (
	"slices"
	"time"

	"github.com/evictd/evictd/internal/gc"
	"github.com/evictd/evictd/internal/runtime/kubelet"
	"github.com/evictd/evictd/pod"
)

// Settings are those of the agent's settings that runtimes read. Paths are absolute and clean.
type Settings struct {
	// Runtimes has the names of those in use.
	Runtimes   []string
	NodeName   string
	NodeCgroup string
	RootDir    string

	SystemdPods []SystemdPod

	// CRISocket and ImageSocket are the paths of CRI's two services.
	CRISocket, ImageSocket string
	// NRIGate has containerd or CRI-O ask the agent, at NRISocket, before it starts a pod.
	NRIGate       bool
	NRISocket     string
	DockerSockets []string
	RuncRoots     []string
	// Disposable has patterns for the containers that may be removed with their data.
	Disposable     []string
	ContainerRules []ContainerRule
	// KubeletGC stands in for GC beside a kubelet.
	GC, KubeletGC gc.Policy

	// Kubeconfig is empty in a pod, which has its service account.
	Kubeconfig string
	// Kubelet has what the kubelet itself uses in place of RootDir and CRI's sockets.
	Kubelet kubelet.Paths
	// MemoryTaintEffect is "PreferNoSchedule" or "NoSchedule".
	MemoryTaintEffect string
	// AutoscalerTaints gives the taints the prefix that cluster-autoscaler ignores.
	AutoscalerTaints bool
	// EvictedPods is "delete" or "keep".
	EvictedPods string
	// ReportDryRun lets a dry run write events and its own status to the cluster.
	ReportDryRun bool
	// EventRetention is how long the Events of evictions are kept from expiring; zero for not at all.
	EventRetention time.Duration
	// ProtectingNamespaces has patterns for the namespaces whose pods may protect themselves.
	ProtectingNamespaces []string
}

// LocalSlice is the common parent of the local pods, beneath the node's cgroup.
const LocalSlice = "evictd.slice"

// Uses reports whether any of the runtimes is named.
func (s *Settings) Uses(runtimes ...string) bool {
	return slices.ContainsFunc(runtimes, func(name string) bool { return slices.Contains(s.Runtimes, name) })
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
