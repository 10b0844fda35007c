package kube

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictd/evictd/eviction"
)

const conditionPrefix = "Evictd"

// pressure is how one condition appears on the Node.
type pressure struct {
	condition eviction.ConditionType
	// taint is the name of the agent's, and kubeletTaint the key of the kubelet's.
	taint, kubeletTaint string
	// high and low are the kubelet's words for it.
	high, low wording
}

type wording struct{ reason, message string }

var pressures = [...]pressure{
	{
		eviction.MemoryPressure, memoryTaint, corev1.TaintNodeMemoryPressure,
		wording{"HasInsufficientMemory", "has insufficient memory available"}, wording{"HasSufficientMemory", "has sufficient memory available"},
	},
	{
		eviction.DiskPressure, diskTaint, corev1.TaintNodeDiskPressure,
		wording{"HasDiskPressure", "has disk pressure"}, wording{"HasNoDiskPressure", "has no disk pressure"},
	},
	{
		eviction.PIDPressure, pidTaint, corev1.TaintNodePIDPressure,
		wording{"HasInsufficientPID", "has insufficient PID available"}, wording{"HasSufficientPID", "has sufficient PID available"},
	},
}

func (p pressure) conditionType() corev1.NodeConditionType {
	return corev1.NodeConditionType(conditionPrefix + p.condition)
}

func (p pressure) wording(status corev1.ConditionStatus) wording {
	switch status {
	case corev1.ConditionTrue:
		return p.high
	case corev1.ConditionFalse:
		return p.low
	default:
		return wording{"HasNoReading", "has no current reading of a signal"}
	}
}

// nodeState is what the Node should show.
type nodeState struct {
	// statuses go with the pressures. One that is empty leaves its condition and taint as they are.
	statuses [len(pressures)]corev1.ConditionStatus
	// preferring goes with them too, and makes a taint's effect PreferNoSchedule.
	preferring [len(pressures)]bool
	style      TaintStyle
	cordoned   bool
}

// taints returns what the Node's taints should be, with those of others as they are.
func (s nodeState) taints(current []corev1.Taint) (wanted []corev1.Taint, differ bool) {
	wanted = slices.Clone(current)
	set := func(name string, on, preferring bool) {
		taint, before := s.style.taint(name), len(wanted)
		if preferring {
			taint.Effect = corev1.TaintEffectPreferNoSchedule
		}
		wanted = slices.DeleteFunc(wanted, func(t corev1.Taint) bool { return namesTaint(t.Key, name) && (!on || !t.MatchTaint(&taint)) })
		differ = differ || len(wanted) != before
		if on && !hasTaint(wanted, name) {
			wanted, differ = append(wanted, taint), true
		}
	}
	for i, p := range pressures {
		// As in admission, a condition that is Unknown closes nothing.
		if s.statuses[i] != "" {
			set(p.taint, s.statuses[i] == corev1.ConditionTrue, s.preferring[i])
		}
	}
	set(drainTaint, s.cordoned, false)
	return wanted, differ
}

// conditions returns those that the Node lacks or has otherwise.
func (s nodeState) conditions(current []corev1.NodeCondition) (changed []corev1.NodeCondition) {
	for i, p := range pressures {
		status := s.statuses[i]
		if status == "" || statusOf(current, p.conditionType()) == status {
			continue
		}
		words, now := p.wording(status), metav1.Now()
		changed = append(changed, corev1.NodeCondition{
			Type: p.conditionType(), Status: status, Reason: conditionPrefix + words.reason, Message: component + " " + words.message,
			LastHeartbeatTime: now, LastTransitionTime: now,
		})
	}
	return changed
}

func statusOf(conditions []corev1.NodeCondition, of corev1.NodeConditionType) corev1.ConditionStatus {
	if i := slices.IndexFunc(conditions, func(c corev1.NodeCondition) bool { return c.Type == of }); i >= 0 {
		return conditions[i].Status
	}
	return ""
}

// eventReason turns a condition's reason into the kubelet's reason for the event.
func eventReason(condition corev1.NodeCondition) string {
	return "Node" + strings.TrimPrefix(condition.Reason, conditionPrefix)
}
