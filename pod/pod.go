// Package pod describes the unit that evictd evicts whole: a Kubernetes pod, a
// container, a systemd unit or a command started by "evictd run".
package pod

import "time"

// CriticalPriority is the lowest priority at which a pod is critical.
const CriticalPriority = 2_000_000_000

// QoS is a pod's quality-of-service class. It bears on admission, not on eviction.
type QoS string

// The classes, as Kubernetes names them.
const (
	BestEffort QoS = "BestEffort"
	Burstable  QoS = "Burstable"
	Guaranteed QoS = "Guaranteed"
)

// Resources are requests or limits, in bytes. Zero means not set.
type Resources struct {
	Memory           int64 `json:"memory,omitempty"`
	EphemeralStorage int64 `json:"ephemeralStorage,omitempty"`
}

// PartLimit bounds the storage of one container, or of one volume.
type PartLimit struct {
	Name   string `json:"name"`
	Volume bool   `json:"volume,omitempty"`
	Bytes  int64  `json:"bytes"`
}

// HostPort is a port of the node that a container takes.
type HostPort struct {
	// Port is zero for one that the runtime has yet to choose.
	Port uint16 `json:"port"`
	// Protocol is "TCP", "UDP" or "SCTP".
	Protocol string `json:"protocol"`
}

// Ref identifies a pod. Names are reused; a UID never is.
type Ref struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	UID       string `json:"uid"`
}

// String returns "namespace/name".
func (r Ref) String() string { return r.Namespace + "/" + r.Name }

// Pod is what a runtime knows about one of its pods, usage aside.
type Pod struct {
	Ref
	Runtime     string        `json:"runtime"`
	Priority    int32         `json:"priority"`
	QoS         QoS           `json:"qos"`
	Requests    Resources     `json:"requests"`
	Limits      Resources     `json:"limits"`
	GracePeriod time.Duration `json:"gracePeriodNanoseconds"`
	// PartLimits are storage limits on parts of the pod, beside that on the whole.
	PartLimits []PartLimit `json:"partLimits,omitempty"`
	// HostPorts has those of all the pod's containers.
	HostPorts []HostPort `json:"hostPorts,omitempty"`
	// Owner is what would replace the pod, as "Kind/namespace/name", if anything would.
	Owner string `json:"owner,omitempty"`

	// Static marks a kubelet's static or mirror pod.
	Static bool `json:"static,omitempty"`
	// Protected pods are never evicted, but go through admission like any other.
	Protected bool `json:"protected,omitempty"`
	// ProtectedOnRequest means that nothing protects the pod but a user's label, annotation or rule.
	ProtectedOnRequest bool `json:"protectedOnRequest,omitempty"`
	// Indivisible means that the pod never loses one process in place of an eviction.
	Indivisible bool `json:"indivisible,omitempty"`
	// Terminating means that something other than evictd is stopping the pod.
	Terminating bool `json:"terminating,omitempty"`
	// Budgeted means that a disruption budget may deny any eviction but a hard one.
	Budgeted bool `json:"budgeted,omitempty"`
	// ToleratesMemoryPressure admits a best-effort pod under MemoryPressure.
	ToleratesMemoryPressure bool `json:"toleratesMemoryPressure,omitempty"`
}

// Critical reports whether the pod is always admitted and never evicted.
func (p Pod) Critical() bool { return p.Static || p.Priority >= CriticalPriority }

// Evictable reports whether the pod may be frozen or evicted at all.
func (p Pod) Evictable() bool { return !p.Critical() && !p.Protected }

// Divisible reports whether one process of the pod may be killed while the others go on.
func (p Pod) Divisible() bool {
	return !p.Indivisible && !p.Critical() && (!p.Protected || p.ProtectedOnRequest)
}

// MemoryQoS is the class of a pod that can declare memory but not CPU.
func MemoryQoS(requests, limits Resources) QoS {
	switch {
	case requests.Memory == 0 && limits.Memory == 0:
		return BestEffort
	case requests.Memory == limits.Memory:
		return Guaranteed
	default:
		return Burstable
	}
}
