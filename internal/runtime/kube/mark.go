package kube

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/evictd/evictd/pod"
)

// disruptionReason stands where a kubelet writes TerminationByKubelet.
const disruptionReason = "TerminationByEvictd"

// mark is what is written to a victim beside the reason Evicted and the message.
type mark struct {
	// disrupted tells the pod's owner that its end is not its own fault.
	disrupted bool
	// annotate makes the kubelet sync the pod, and so take over the status. A change of status alone it overwrites.
	annotate bool
	// fail sets the phase, at which the kubelet stops the pod for good.
	fail bool
	// version, if set, is the only one of the pod that may be changed.
	version string
}

func (c *client) mark(ctx context.Context, ref pod.Ref, message string, m mark) error {
	metadata, status := object{}, object{"reason": reasonEvicted, "message": message}
	if m.disrupted {
		status["conditions"] = []corev1.PodCondition{{
			Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: disruptionReason, Message: message, LastTransitionTime: metav1.Now(),
		}}
	}
	if m.annotate {
		metadata["annotations"] = object{evictedAnnotation: time.Now().UTC().Format(time.RFC3339Nano)}
	}
	if m.fail {
		status["phase"] = corev1.PodFailed
	}
	if m.version != "" {
		metadata["resourceVersion"] = m.version
	}
	return c.patchStatus(ctx, ref, metadata, status)
}

// unmark takes back the reason of a pod that stays after all.
func (c *client) unmark(ctx context.Context, ref pod.Ref) error {
	return c.patchStatus(ctx, ref, object{}, object{"reason": nil, "message": nil})
}

// patchStatus names the UID, which cannot be changed, so that it fails on another pod of the same name.
func (c *client) patchStatus(ctx context.Context, ref pod.Ref, metadata, status object) error {
	metadata["uid"] = ref.UID
	return call(ctx, onPod(c.patch(types.StrategicMergePatchType, object{"metadata": metadata, "status": status}), ref).SubResource("status"), nil)
}
