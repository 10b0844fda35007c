package kube

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/evictd/evictd/internal/sys/wait"
)

const (
	// reportInterval is the least time between two reports, should somebody keep undoing them.
	reportInterval = 200 * time.Millisecond
	// conflictAttempts is how often in a row the taints are read again and written.
	conflictAttempts = 5
)

// nodeReporter keeps the agent's conditions and taints on the Node. It writes only on a change,
// and watches the Node so as to notice one made by somebody else.
type nodeReporter struct {
	client *client
	events *eventRecorder
	health *health
	due    wait.Signal
	// saw is given each version of the Node.
	saw func(*corev1.Node)
	// wanted is nil before the first decision, and in a dry run.
	wanted atomic.Pointer[nodeState]
}

func (n *nodeReporter) want(wanted nodeState) {
	if before := n.wanted.Load(); before == nil || *before != wanted {
		n.wanted.Store(new(wanted))
		n.due.Send()
	}
}

func (n *nodeReporter) run(ctx context.Context) {
	nodes := stream[*corev1.NodeList]{
		client: n.client, resource: "nodes", field: "metadata.name", newList: func() *corev1.NodeList { return &corev1.NodeList{} },
		listed: n.listed, changed: n.changed, report: func(err error) { n.health.set(nodeWatch, err) },
	}
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() { nodes.run(ctx) })
	serve(ctx, n.due, reportInterval, func(ctx context.Context) error {
		err := n.report(ctx)
		n.health.set(nodeReport, err)
		return err
	})
}

func (n *nodeReporter) listed(nodes *corev1.NodeList) {
	for i := range nodes.Items {
		n.saw(&nodes.Items[i])
	}
	n.due.Send()
}

func (n *nodeReporter) changed(_ watch.EventType, changed apiruntime.Object) {
	node, ok := changed.(*corev1.Node)
	if ok {
		n.saw(node)
	}
	if wanted := n.wanted.Load(); ok && wanted != nil {
		if _, differ := wanted.taints(node.Spec.Taints); differ || len(wanted.conditions(node.Status.Conditions)) > 0 {
			n.due.Send()
		}
	}
}

// report sends the taints first, as they are what the scheduler goes by.
func (n *nodeReporter) report(ctx context.Context) error {
	wanted := n.wanted.Load()
	if wanted == nil {
		return nil
	}
	node, err := n.client.setTaints(ctx, *wanted)
	if err != nil {
		return err
	}
	changed := wanted.conditions(node.Status.Conditions)
	if len(changed) == 0 {
		return nil
	}
	if err := n.client.patchConditions(ctx, changed); err != nil {
		return err
	}
	for _, condition := range changed {
		recovered := condition.Status == corev1.ConditionFalse && statusOf(node.Status.Conditions, condition.Type) == corev1.ConditionTrue
		if reason := eventReason(condition); recovered || condition.Status == corev1.ConditionTrue {
			n.events.record(nodeEvent(node.Name, corev1.EventTypeNormal, reason, fmt.Sprintf("Node %s status is now: %s", node.Name, reason)))
		}
	}
	return nil
}

// setTaints returns the Node as it was read. The list of taints can only be replaced whole, so
// the patch names the version that it was made from.
func (c *client) setTaints(ctx context.Context, wanted nodeState) (node *corev1.Node, err error) {
	for range conflictAttempts {
		node = &corev1.Node{}
		if err := call(ctx, c.onNode(c.rest.Get()), node); err != nil {
			return nil, fmt.Errorf("read node %s: %w", c.node, err)
		}
		taints, differ := wanted.taints(node.Spec.Taints)
		if !differ {
			return node, nil
		}
		patch := object{"metadata": object{"resourceVersion": node.ResourceVersion}, "spec": object{"taints": taints}}
		if err = call(ctx, c.onNode(c.patch(types.MergePatchType, patch)), nil); !apierrors.IsConflict(err) {
			break
		}
	}
	if err != nil {
		return nil, fmt.Errorf("set the taints of node %s: %w", c.node, err)
	}
	return node, nil
}

// patchConditions touches no other condition, as they are merged by type.
func (c *client) patchConditions(ctx context.Context, conditions any) error {
	patch := c.patch(types.StrategicMergePatchType, object{"status": object{"conditions": conditions}})
	if err := call(ctx, c.onNode(patch).SubResource("status"), nil); err != nil {
		return fmt.Errorf("set the conditions of node %s: %w", c.node, err)
	}
	return nil
}

// Withdraw removes the agent's taints and conditions from a Node. An agent that runs there puts
// them back. Without a kubeconfig it uses the pod's service account.
func Withdraw(ctx context.Context, kubeconfig, nodeName string) error {
	c, err := newClient(kubeconfig, nodeName)
	if err != nil {
		return err
	}
	return c.withdraw(ctx)
}

// openNode has no taint.
func openNode() (open nodeState) {
	for i := range open.statuses {
		open.statuses[i] = corev1.ConditionFalse
	}
	return open
}

func (c *client) withdraw(ctx context.Context) error {
	deletions := []object{statusDeletion}
	for _, p := range pressures {
		deletions = append(deletions, object{"type": p.conditionType(), "$patch": "delete"})
	}
	if _, err := c.setTaints(ctx, openNode()); err != nil {
		return err
	}
	return c.patchConditions(ctx, deletions)
}
