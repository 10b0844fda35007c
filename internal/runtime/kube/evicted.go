package kube

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// RejectionPrefix begins the status message of a pod that was refused, by the agent or by the kubelet.
const RejectionPrefix = "Pod was rejected: "

// Unexplained stands in for a message that the kubelet has not kept.
const Unexplained = "The pod was stopped and its status does not say why, as is usual for one over a storage limit. "

// Eviction is what a pod's own status tells of its eviction or refusal.
type Eviction struct {
	// ByAgent is false if it was the kubelet.
	ByAgent bool
	Time    time.Time
	Message string
}

// EvictionIn reads a pod that has ended. A kubelet's victim that obeys SIGTERM may end as Succeeded, with only its condition to tell.
func EvictionIn(p *corev1.Pod) (e Eviction, evicted bool) {
	e = Eviction{Time: p.CreationTimestamp.UTC(), Message: p.Status.Message}
	// A pod that was made from a victim's manifest has an annotation that is older than itself.
	if text, annotated := p.Annotations[evictedAnnotation]; annotated {
		marked, err := time.Parse(time.RFC3339Nano, text)
		e.ByAgent = err != nil || !marked.Before(e.Time)
	}
	evicted = p.Status.Reason == reasonEvicted || e.ByAgent
	for _, c := range p.Status.ContainerStatuses {
		if end := c.State.Terminated; end != nil && end.FinishedAt.After(e.Time) {
			e.Time = end.FinishedAt.UTC()
		}
	}
	// One over a storage limit has no condition either. But a pod that always restarts has few ways to succeed.
	if p.Status.Phase == corev1.PodSucceeded && p.Spec.RestartPolicy == corev1.RestartPolicyAlways && p.Status.Reason == "" &&
		p.DeletionTimestamp == nil && p.Spec.ActiveDeadlineSeconds == nil && p.Annotations[corev1.MirrorPodAnnotationKey] == "" &&
		!slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.DisruptionTarget }) {
		evicted = true
	}
	for _, c := range p.Status.Conditions {
		// The kubelet has the same reason for a shutdown and for preemption.
		theirs := c.Reason == corev1.PodReasonTerminationByKubelet && strings.HasPrefix(c.Message, "The node was low on resource")
		if c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue && (theirs || c.Reason == disruptionReason) {
			evicted, e.ByAgent, e.Message = true, e.ByAgent || !theirs, cmp.Or(e.Message, c.Message)
			e.Time = cmp.Or(c.LastTransitionTime.UTC(), e.Time)
		}
	}
	e.Message = cmp.Or(e.Message, Unexplained)
	return e, evicted && terminal(p.Status.Phase)
}
