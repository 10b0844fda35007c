package kube

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// A taint's key is one of the prefixes and one of the names.
const (
	plainTaintPrefix = "evictd/"
	// cluster-autoscaler leaves a status taint out of the template that it makes of a node.
	autoscalerTaintPrefix = "status-taint.cluster-autoscaler.kubernetes.io/evictd-"

	memoryTaint = "memory-pressure"
	diskTaint   = "disk-pressure"
	pidTaint    = "pid-pressure"
	drainTaint  = "drain"
)

// TaintStyle is what the settings autoscalerTaints and memoryTaintEffect say.
type TaintStyle struct {
	Autoscaler   bool
	MemoryEffect corev1.TaintEffect
}

// Taint is one that the agent may put on its Node.
type Taint struct {
	corev1.Taint
	// KubeletKey is that of the taint which Kubernetes sets in the same state. Its effect is NoSchedule.
	KubeletKey string
}

// Taints returns those for memory, disk and PID pressure and for a drain, in that order.
func Taints(style TaintStyle) []Taint {
	var taints []Taint
	for _, p := range pressures {
		taints = append(taints, Taint{style.taint(p.taint), p.kubeletTaint})
	}
	return append(taints, Taint{style.taint(drainTaint), corev1.TaintNodeUnschedulable})
}

func (s TaintStyle) taint(name string) corev1.Taint {
	taint := corev1.Taint{Key: plainTaintPrefix + name, Effect: corev1.TaintEffectNoSchedule}
	if s.Autoscaler {
		taint.Key = autoscalerTaintPrefix + name
	}
	if name == memoryTaint {
		taint.Effect = s.MemoryEffect
	}
	return taint
}

// namesTaint reports whether a key is that taint's, with either prefix.
func namesTaint(key, name string) bool {
	return key == plainTaintPrefix+name || key == autoscalerTaintPrefix+name
}

func hasTaint(taints []corev1.Taint, name string) bool {
	return slices.ContainsFunc(taints, func(t corev1.Taint) bool { return namesTaint(t.Key, name) })
}
