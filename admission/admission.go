// Package admission decides whether a node takes a new pod. Its verdicts are pure.
package admission

import (
	"slices"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/pod"
)

// Verdict is the answer for one pod.
type Verdict struct {
	Admit bool `json:"admit"`
	// Reason is the first condition that rejects the pod, or the kind of rule that does.
	Reason string `json:"reason,omitempty"`
	// For a condition, Message is in the kubelet's words (pkg/kubelet/eviction/helpers.go). For a rule it gives
	// the numbers.
	Message string `json:"message,omitempty"`
}

// Pressure applies the kubelet's rules to the node's conditions. A condition that is Unknown rejects no pod.
func Pressure(conditions []eviction.Condition, candidate pod.Pod) Verdict {
	var held []eviction.ConditionType
	for _, condition := range conditions {
		if condition.Status == eviction.True {
			held = append(held, condition.Type)
		}
	}
	rejecting := held
	if candidate.QoS != pod.BestEffort || candidate.ToleratesMemoryPressure {
		rejecting = slices.DeleteFunc(slices.Clone(held), func(c eviction.ConditionType) bool { return c == eviction.MemoryPressure })
	}
	if len(rejecting) == 0 || candidate.Critical() {
		return Verdict{Admit: true}
	}
	return reject(string(rejecting[0]), "The node had condition: %v. ", held)
}
