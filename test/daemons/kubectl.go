package daemons

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// Command returns kubectl with the arguments, for Node.Start. It runs as the administrator,
// unless they hold a --kubeconfig.
func (c *Cluster) Command(args ...string) node.Command {
	return node.Command{
		Args: append([]string{"kubectl"}, args...), Uncharged: true,
		Env: []string{"KUBECONFIG=" + AdminKubeconfig, "HOME=" + clusterDir},
	}
}

// Kubectl runs kubectl, and returns its output without the space around it. To apply files of
// the repository, show them to the node with Node.Share.
func (c *Cluster) Kubectl(args ...string) string {
	c.t.Helper()
	output, err := c.TryKubectl(args...)
	nodetest.Check(c.t, err)
	return output
}

// TryKubectl is Kubectl for a command that may fail. The error quotes its standard error.
func (c *Cluster) TryKubectl(args ...string) (string, error) {
	output, err := c.Node.Node.Run(c.Command(args...))
	return strings.TrimSpace(output), err
}

// Apply applies YAML or JSON documents.
func (c *Cluster) Apply(manifests string) {
	c.t.Helper()
	nodetest.Check(c.t, c.TryApply(manifests))
}

// TryApply is Apply for what may be refused.
func (c *Cluster) TryApply(manifests string) error {
	command := c.Command("apply", "--filename", "-")
	command.Stdin = strings.NewReader(manifests)
	_, err := c.Node.Node.Run(command)
	return err
}

// Get replaces *into with the result of "kubectl get" with the arguments: an object for a name,
// and otherwise a list.
//
//	var pods corev1.PodList
//	c.Get(&pods, "pods", "--selector", "app=web")
func (c *Cluster) Get(into any, args ...string) {
	c.t.Helper()
	nodetest.Check(c.t, c.TryGet(into, args...))
}

// TryGet is Get for what may be absent. The error then says "NotFound".
func (c *Cluster) TryGet(into any, args ...string) error {
	output, err := c.TryKubectl(append([]string{"get", "--output", "json"}, args...)...)
	if err != nil {
		return err
	}
	// Else a field that has gone since the last poll, such as a taint, would seem to stay.
	reflect.ValueOf(into).Elem().SetZero()
	return json.Unmarshal([]byte(output), into)
}

// WaitReady waits until a pod is ready, and returns it. The flags may name a namespace.
func (c *Cluster) WaitReady(name string, flags ...string) corev1.Pod {
	c.t.Helper()
	var pod corev1.Pod
	nodetest.Eventually(c.t, func() error {
		if err := c.TryGet(&pod, append([]string{"pod", name}, flags...)...); err != nil {
			return err
		}
		if !slices.ContainsFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool {
			return condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue
		}) {
			return fmt.Errorf("pod %s is not ready: %s", name, encode(c.t, pod.Status))
		}
		return nil
	})
	return pod
}

// WaitOutput waits for text in a pod's log. The flags are those of "kubectl logs".
func (c *Cluster) WaitOutput(pod, text string, flags ...string) {
	c.t.Helper()
	waitOutput(c.t, pod, text, func() (string, error) { return c.TryKubectl(append([]string{"logs", pod}, flags...)...) })
}
