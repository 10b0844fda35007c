//go:build daemons

package cluster

import (
	"strings"
	"testing"
)

// No kubelet runs on these two nodes, so their pods are only records.
const twoNodes = `
{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "mine"},
 "spec": {"taints": [{"key": "theirs", "effect": "NoSchedule"}]},
 "status": {"conditions": [{"type": "Theirs", "status": "True"}]}}
{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "other"}}
{"apiVersion": "v1", "kind": "Event", "metadata": {"name": "theirs"}, "involvedObject": {"kind": "Node", "name": "mine"}, "source": {"component": "kubelet"}}
{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "mine"}, "spec": {"nodeName": "mine", "containers": [{"name": "c", "image": "none"}]}}
{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "other"}, "spec": {"nodeName": "other", "containers": [{"name": "c", "image": "none"}]}}
`

// policyConfinesAgent asks, as each kind of agent, for what it may and may not do.
func policyConfinesAgent(t *testing.T, f *fixture) {
	f.Apply(twoNodes)
	// Unlike the agent, kubectl reads an object before it patches it.
	f.Kubectl("create", "clusterrole", "status-reader", "--verb=get", "--resource=nodes/status,pods/status,events")
	f.Kubectl("create", "clusterrolebinding", "status-reader", "--clusterrole=status-reader", "--group=system:authenticated")
	bound := []string{"--kubeconfig", f.Kubeconfig(agentNamespace, agentAccount, "--bound-object-kind=Node", "--bound-object-name=mine")}
	unbound := []string{"--kubeconfig", f.Kubeconfig(agentNamespace, agentAccount)}
	named := []string{"--as=evictd:node:mine", "--as-group=evictd:nodes"}

	patch := func(target, patch string, flags ...string) []string {
		return append([]string{"patch", target, "--dry-run=server", "--patch", patch}, flags...)
	}
	taint := func(key string) []string {
		return patch("node/mine", `[{"op": "add", "path": "/spec/taints/-", "value": {"key": "`+key+`", "effect": "NoSchedule"}}]`, "--type=json")
	}
	condition := func(target, name string) []string {
		return patch(target, `{"status": {"conditions": [{"type": "`+name+`", "status": "False"}]}}`, "--subresource=status")
	}
	remove := func(pod string) []string { return []string{"delete", "pod", pod, "--dry-run=server"} }
	evict := func(pod string) []string {
		f.Node.WriteFile("/run/evict-"+pod, `{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "`+pod+`"}}`)
		return []string{"create", "--raw", "/api/v1/namespaces/default/pods/" + pod + "/eviction?dryRun=All", "--filename", "/run/evict-" + pod}
	}
	annotate := func(target, key string) []string {
		return patch(target, `{"metadata": {"annotations": {"`+key+`": "now"}}}`, "--subresource=status")
	}
	const label = `{"metadata": {"labels": {"role": "admin"}}}`

	for _, request := range []struct {
		name     string
		as, args []string
		denial   string
	}{
		{"another node", bound, condition("node/other", "EvictdDiskPressure"), "only its own node"},
		{"another node, by user name", named, condition("node/other", "EvictdDiskPressure"), "only its own node"},
		{"a token of no node", unbound, taint("evictd/disk-pressure"), "needs a token that is bound"},
		{"adding a foreign taint", bound, taint("foreign"), "only taints named"},
		{"a foreign status taint", bound, taint("status-taint.cluster-autoscaler.kubernetes.io/evictd-drained"), "only taints named"},
		{"dropping a foreign taint", bound, patch("node/mine", `{"spec": {"taints": []}}`), "only taints named"},
		{"a foreign condition", bound, condition("node/mine", "Theirs"), "only conditions named"},
		{"a node's label", bound, patch("node/mine", label), "may not change labels"},
		{"a pod's label, through its status", bound, patch("pod/mine", label, "--subresource=status"), "may not change labels"},
		{"a pod's protection", bound, annotate("pod/mine", "evictd/protected"), "no annotation but"},
		{"a node's annotation", bound, annotate("node/mine", "evictd/evicted-at"), "no annotation but"},
		{"annotating another node's pod", bound, annotate("pod/other", "evictd/evicted-at"), "only the pods of its own node"},
		{"a cordon", bound, patch("node/mine", `{"spec": {"unschedulable": true}}`), "only the taints and conditions"},
		{"a node's capacity", bound, patch("node/mine", `{"status": {"capacity": {"pods": "1"}}}`, "--subresource=status"), "only the taints and conditions"},
		{"deleting another node's pod", bound, remove("other"), "only the pods of its own node"},
		{"marking another node's pod", bound, condition("pod/other", "DisruptionTarget"), "only the pods of its own node"},
		{"evicting another node's pod", bound, evict("other"), "only the pods of its own node"},
		{"evicting another node's pod, by user name", named, evict("other"), "only the pods of its own node"},
		{"another's event", bound, patch("event/theirs", `{"source": {"component": "evictd", "host": "mine"}}`), "only its own events"},
		{"reading secrets", bound, []string{"get", "secrets"}, "cannot list resource"},

		{"its taint", bound, taint("evictd/disk-pressure"), ""},
		{"its taint, by user name", named, taint("evictd/disk-pressure"), ""},
		{"its condition", bound, condition("node/mine", "EvictdDiskPressure"), ""},
		{"marking its pod", bound, condition("pod/mine", "DisruptionTarget"), ""},
		{"annotating its pod", bound, annotate("pod/mine", "evictd/evicted-at"), ""},
		{"deleting its pod", bound, remove("mine"), ""},
		{"evicting its pod", bound, evict("mine"), ""},
		{"an eviction by someone else", nil, evict("other"), ""},
	} {
		_, err := f.TryKubectl(append(request.args, request.as...)...)
		if denied := err != nil; denied != (request.denial != "") || denied && !strings.Contains(err.Error(), request.denial) {
			t.Errorf("%s: got %v, want the denial %q", request.name, err, request.denial)
		}
	}
}
