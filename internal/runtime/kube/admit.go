package kube

import (
	"context"

	corev1 "k8s.io/api/core/v1"
)

// admit puts a pod that has just been bound to the node through admission. If the API server
// does not confirm that it is yet to start, it is admitted.
func (r *Runtime) admit(ctx context.Context, arrival description) {
	if arrival.pod.Critical() {
		return
	}
	current, _ := r.client.getPod(ctx, arrival.pod.Ref)
	if current == nil || current.Status.Phase != corev1.PodPending || current.DeletionTimestamp != nil {
		return
	}
	if answer := r.env.Admitter.Admit(arrival.pod); !answer.Admit {
		r.env.Evictor.Reject(r.env.Instance, arrival.pod, "Pod was rejected: "+answer.Message)
		r.events.record(podEvent(arrival.pod, corev1.EventTypeWarning, reasonEvicted, answer.Message))
	}
}
