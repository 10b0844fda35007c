package manifest

import (
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/evictd/evictd/pod"
)

// withDefaultRequests returns a copy in which a limit stands in for a missing
// request, as it will once the API server has accepted the pod.
func withDefaultRequests(p *corev1.Pod) *corev1.Pod {
	p = p.DeepCopy()
	for _, containers := range [][]corev1.Container{p.Spec.InitContainers, p.Spec.Containers} {
		for i := range containers {
			fillRequests(&containers[i].Resources, containers[i].Resources.Limits)
		}
	}
	if own := p.Spec.Resources; own != nil && len(own.Limits) > 0 {
		fillRequests(own, resourcehelper.AggregateContainerRequests(p, resourcehelper.PodResourcesOptions{}))
		fillRequests(own, own.Limits)
	}
	return p
}

func fillRequests(r *corev1.ResourceRequirements, from corev1.ResourceList) {
	filled := corev1.ResourceList{}
	maps.Copy(filled, from)
	maps.Copy(filled, r.Requests)
	r.Requests = filled
}

// qosOf looks at CPU and memory: the pod's own if it has any, else each container's.
func qosOf(p *corev1.Pod) pod.QoS {
	var all []corev1.ResourceRequirements
	if resourcehelper.IsPodLevelResourcesSet(p) {
		all = append(all, *p.Spec.Resources)
	} else {
		for _, c := range slices.Concat(p.Spec.InitContainers, p.Spec.Containers) {
			all = append(all, c.Resources)
		}
	}
	declared, guaranteed := false, true
	for _, r := range all {
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			request, limit := r.Requests[name], r.Limits[name]
			declared = declared || request.Sign() > 0 || limit.Sign() > 0
			guaranteed = guaranteed && limit.Sign() > 0 && request.Equal(limit)
		}
	}
	switch {
	case !declared:
		return pod.BestEffort
	case guaranteed:
		return pod.Guaranteed
	default:
		return pod.Burstable
	}
}

// Resources picks memory and ephemeral storage from a list.
func Resources(list corev1.ResourceList) pod.Resources {
	return pod.Resources{Memory: Bytes(list.Memory()), EphemeralStorage: Bytes(list.StorageEphemeral())}
}

// Bytes keeps a huge quantity from wrapping around.
func Bytes(q *resource.Quantity) int64 {
	if q.CmpInt64(math.MaxInt64) >= 0 {
		return math.MaxInt64
	}
	return q.Value()
}
