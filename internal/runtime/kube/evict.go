package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/evictd/evictd/pod"
)

// budgetCause marks the API server's answer that a disruption budget forbids an eviction.
const budgetCause metav1.CauseType = "DisruptionBudget"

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
	return withBudgetCause(c.unlessGone(ctx, ref, c.postEviction(ctx, ref, deleteOptions(ref, grace))))
}

// tryEviction asks what evict would be told.
func (c *client) tryEviction(ctx context.Context, ref pod.Ref) error {
	options := deleteOptions(ref, 0)
	options.DryRun = []string{metav1.DryRunAll}
	return c.postEviction(ctx, ref, options)
}

// bookDisruption takes one from the pod's disruption budget, and leaves the pod. After dry runs alone, two nodes could
// both take the last. The API server books an Eviction before it deletes, and this one names a UID that no pod has.
func (c *client) bookDisruption(ctx context.Context, ref pod.Ref, grace time.Duration) error {
	options := deleteOptions(ref, grace)
	// Without a version, the conflict is retried or reported as the budget's refusal.
	options.Preconditions = &metav1.Preconditions{UID: new(types.UID("evictd-keeps-the-pod")), ResourceVersion: new("1")}
	err := c.postEviction(ctx, ref, options)
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsConflict(err) {
		if about := refusal.Status().Details; about != nil && about.Group == "" { // Not a conflict over the budget.
			return nil
		}
	}
	return withBudgetCause(err)
}

// budgetObjection returns what a disruption budget has said against an eviction, if anything.
func budgetObjection(err error) string {
	cause, _ := apierrors.StatusCause(err, budgetCause)
	return cause.Message
}

func withBudgetCause(err error) error {
	if objection := budgetObjection(err); objection != "" {
		return fmt.Errorf("%w %s", err, objection)
	}
	return err
}

// deletePod overrides any disruption budget, and leaves finalizers alone.
func (c *client) deletePod(ctx context.Context, ref pod.Ref, grace time.Duration) error {
	if err := c.unlessGone(ctx, ref, call(ctx, onPod(c.rest.Delete(), ref).Body(deleteOptions(ref, grace)), nil)); err != nil {
		return fmt.Errorf("delete the pod: %w", err)
	}
	return nil
}
