package kube

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	nodesPerPage      = 200
	withdrawalsAtOnce = 16
)

// WithdrawAll is [Withdraw] for every Node that bears a taint or a condition of the agent's. A node
// that fails does not hold up the others, and the error is the first one's.
func WithdrawAll(ctx context.Context, kubeconfig string) error {
	c, err := newClient(kubeconfig, "")
	if err != nil {
		return err
	}
	// All pages come first, as the token for the next one expires.
	names, err := c.markedNodes(ctx)
	if err != nil {
		return err
	}
	var withdrawals errgroup.Group
	withdrawals.SetLimit(withdrawalsAtOnce)
	for _, name := range names {
		withdrawals.Go(func() error {
			node := *c
			node.node = name
			if err := node.withdraw(ctx); !apierrors.IsNotFound(err) {
				return err
			}
			return nil
		})
	}
	return withdrawals.Wait()
}

func (c *client) markedNodes(ctx context.Context) (names []string, err error) {
	for next := ""; ; {
		var page corev1.NodeList
		if err := call(ctx, c.rest.Get().Resource("nodes").Param("limit", strconv.Itoa(nodesPerPage)).Param("continue", next), &page); err != nil {
			return nil, fmt.Errorf("list the nodes: %w", err)
		}
		for _, node := range page.Items {
			if isMarked(&node) {
				names = append(names, node.Name)
			}
		}
		if next = page.Continue; next == "" {
			return names, nil
		}
	}
}

func isMarked(node *corev1.Node) bool {
	_, tainted := openNode().taints(node.Spec.Taints)
	return tainted || slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return strings.HasPrefix(string(c.Type), conditionPrefix) })
}
