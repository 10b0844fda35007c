package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/evictd/evictd/pod"
)

const (
	// disruptionReason stands where a kubelet writes TerminationByKubelet.
	disruptionReason = "TerminationByEvictd"
	// budgetCause marks the API server's answer that a disruption budget forbids an eviction.
	budgetCause metav1.CauseType = "DisruptionBudget"
)

// deleteOptions never has a grace of zero, which would remove the object before the pod has ended.
func deleteOptions(ref pod.Ref, grace time.Duration) *metav1.DeleteOptions {
	options := metav1.NewPreconditionDeleteOptions(ref.UID)
	options.GracePeriodSeconds = new(max(int64(math.Ceil(grace.Seconds())), 1))
	return options
}

func (c *client) postEviction(ctx context.Context, ref pod.Ref, options *metav1.DeleteOptions) error {
	body, err := json.Marshal(object{
		"apiVersion": "policy/v1", "kind": "Eviction", "metadata": object{"namespace": ref.Namespace, "name": ref.Name}, "deleteOptions": options,
	})
	if err != nil {
		return err
	}
	return call(ctx, onPod(c.rest.Post(), ref).SubResource("eviction").SetHeader("Content-Type", apiruntime.ContentTypeJSON).Body(body), nil)
}

// evict has the kubelet stop a pod, if its disruption budget allows.
func (c *client) evict(ctx context.Context, ref pod.Ref, grace time.Duration) error {
	err := c.unlessGone(ctx, ref, c.postEviction(ctx, ref, deleteOptions(ref, grace)))
	if cause, forbidden := apierrors.StatusCause(err, budgetCause); forbidden {
		return fmt.Errorf("%w %s", err, cause.Message)
	}
	return err
}

// budgetObjection returns what a disruption budget would say against evicting a pod, if anything.
func (c *client) budgetObjection(ctx context.Context, ref pod.Ref) string {
	options := deleteOptions(ref, 0)
	options.DryRun = []string{metav1.DryRunAll}
	cause, _ := apierrors.StatusCause(c.postEviction(ctx, ref, options), budgetCause)
	return strings.TrimSuffix(cause.Message, ".")
}

// markDisrupted tells the pod's owner that its end is not its own fault. The UID, which cannot
// be changed, makes the patch fail on another pod of the same name.
func (c *client) markDisrupted(ctx context.Context, ref pod.Ref, message string) error {
	condition := corev1.PodCondition{
		Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: disruptionReason, Message: message, LastTransitionTime: metav1.Now(),
	}
	patch := object{"metadata": object{"uid": ref.UID}, "status": object{"conditions": []corev1.PodCondition{condition}}}
	return call(ctx, onPod(c.patch(types.StrategicMergePatchType, patch), ref).SubResource("status"), nil)
}

// deletePod overrides any disruption budget, and leaves finalizers alone.
func (c *client) deletePod(ctx context.Context, ref pod.Ref) error {
	if err := c.unlessGone(ctx, ref, call(ctx, onPod(c.rest.Delete(), ref).Body(deleteOptions(ref, 0)), nil)); err != nil {
		return fmt.Errorf("delete the pod: %w", err)
	}
	return nil
}
