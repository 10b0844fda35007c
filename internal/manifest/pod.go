package manifest

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"

	"github.com/evictd/evictd/pod"
)

const (
	clusterCritical = "system-cluster-critical"
	nodeCritical    = "system-node-critical"

	sourceAnnotation = "kubernetes.io/config.source"
)

// systemPriorities are the only classes whose values are known without a cluster.
var systemPriorities = map[string]int32{
	clusterCritical: pod.CriticalPriority,
	nodeCritical:    pod.CriticalPriority + 1000,
}

// FromPod describes a Kubernetes pod as its kubelet would see it, with the API
// server's defaults applied. It does not change p.
func FromPod(p *corev1.Pod) pod.Pod {
	p = withDefaultRequests(p)
	// While a resize is under way, the pod counts with the larger of what it has and what it asks for.
	resized := resourcehelper.PodResourcesOptions{UseStatusResources: true, InPlacePodLevelResourcesVerticalScalingEnabled: true}
	return pod.Pod{
		Ref:                     pod.Ref{Name: nameOf(p), Namespace: cmp.Or(p.Namespace, corev1.NamespaceDefault), UID: string(p.UID)},
		Priority:                ptr.Deref(p.Spec.Priority, systemPriorities[p.Spec.PriorityClassName]),
		QoS:                     qosOf(p),
		Requests:                Resources(resourcehelper.PodRequests(p, resized)),
		Limits:                  Resources(resourcehelper.PodLimits(p, resized)),
		GracePeriod:             graceOf(p),
		Static:                  isStatic(p),
		Terminating:             p.DeletionTimestamp != nil,
		ToleratesMemoryPressure: slices.ContainsFunc(p.Spec.Tolerations, toleratesMemoryPressure),
	}
}

func nameOf(p *corev1.Pod) string { return cmp.Or(p.Name, strings.TrimRight(p.GenerateName, "-.")) }

func graceOf(p *corev1.Pod) time.Duration {
	seconds := ptr.Deref(p.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	return time.Duration(min(max(seconds, 0), math.MaxInt64/int64(time.Second))) * time.Second
}

func isStatic(p *corev1.Pod) bool {
	_, mirror := p.Annotations[corev1.MirrorPodAnnotationKey]
	source, hasSource := p.Annotations[sourceAnnotation]
	return mirror || hasSource && source != "api"
}

// An empty key or effect matches any, and the taint has no value.
func toleratesMemoryPressure(t corev1.Toleration) bool {
	equal := t.Operator == "" || t.Operator == corev1.TolerationOpEqual
	return (t.Key == "" || t.Key == corev1.TaintNodeMemoryPressure) &&
		(t.Effect == "" || t.Effect == corev1.TaintEffectNoSchedule) &&
		(t.Operator == corev1.TolerationOpExists || equal && t.Key != "" && t.Value == "")
}
