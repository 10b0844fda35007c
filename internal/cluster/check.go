package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictd/evictd/internal/runtime/kube"
)

// Finding is something that an operator should know of.
type Finding struct {
	// Kind is "agent", "agent-warning", "policy", "autoscaler" or "tolerations".
	Kind string `json:"kind"`
	// Problem is false for a mere warning.
	Problem bool     `json:"problem"`
	Message string   `json:"message"`
	Nodes   []string `json:"nodes,omitempty"`
	// Kubectl has the arguments of the kubectl command that mends it.
	Kubectl []string `json:"kubectl,omitempty"`
}

// Check is the state of an installation.
type Check struct {
	Nodes    map[Mode]int `json:"nodes"`
	Findings []Finding    `json:"findings"`
	// Unread says what could not be checked, and why.
	Unread []string `json:"unread"`
}

// Passed means that all was read, and that no finding is a problem.
func (c *Check) Passed() bool {
	return len(c.Unread) == 0 && !slices.ContainsFunc(c.Findings, func(f Finding) bool { return f.Problem })
}

// Check looks at the nodes that match a label selector, and at the workloads of a namespace, or of all if it is empty.
// It fails only if there is no answer at all.
func (c *Client) Check(ctx context.Context, selector, namespace string) (Check, error) {
	check := Check{Nodes: map[Mode]int{}, Findings: []Finding{}, Unread: []string{}}
	nodes, unread, err := c.Nodes(ctx, selector)
	if err != nil && !Forbidden(err) {
		return check, err
	}
	check.Unread = append(check.Unread, unread...)
	check.note("the agents, nor the taints that they use", err)
	nodes = slices.DeleteFunc(nodes, func(n Node) bool { return !n.linux })
	if err == nil && len(nodes) == 0 {
		check.Findings = append(check.Findings, Finding{Kind: "agent", Problem: true, Message: "there is no Linux node to check"})
	}
	check.agents(nodes)
	check.note("the admission policy", c.checkPolicy(ctx, &check))
	check.note("whether cluster-autoscaler runs", c.checkAutoscaler(ctx, &check, nodes))
	c.checkTolerations(ctx, &check, namespace, taintsOn(nodes))
	slices.SortStableFunc(check.Findings, func(a, b Finding) int {
		if a.Problem == b.Problem {
			return 0
		} else if a.Problem {
			return -1
		}
		return 1
	})
	return check, nil
}

func (c *Check) note(what string, err error) {
	if err != nil {
		c.Unread = append(c.Unread, fmt.Sprintf("cannot check %s: %v", what, err))
	}
}

var modeFindings = map[Mode]string{NoAgent: "no agent runs", NotReady: "the agent is not ready", Unknown: "the agent's state is unknown", DryRun: "the agent is in a dry run"}

// agents makes one finding of each thing that nodes have in common, the most widespread first.
func (c *Check) agents(nodes []Node) {
	grouped := map[string]Finding{}
	add := func(node string, f Finding) {
		f.Nodes = grouped[f.Message].Nodes
		f.Nodes = append(f.Nodes, node)
		grouped[f.Message] = f
	}
	for _, n := range nodes {
		if c.Nodes[n.Mode]++; n.Why != "" || n.Mode == NoAgent {
			add(n.Name, Finding{Kind: "agent", Problem: n.Mode != DryRun, Message: strings.TrimSuffix(modeFindings[n.Mode]+": "+n.Why, ": ")})
		}
		if len(n.Taints) > 0 && (n.Mode == NoAgent || n.Mode == DryRun) {
			add(n.Name, Finding{Kind: "agent", Problem: true, Message: `a taint of evictd's is left that no agent will remove; run "evictd untaint"`})
		}
		for _, warning := range n.Warnings {
			add(n.Name, Finding{Kind: "agent-warning", Message: warning})
		}
	}
	c.Findings = append(c.Findings, slices.SortedFunc(maps.Values(grouped), func(a, b Finding) int {
		return cmp.Or(cmp.Compare(len(b.Nodes), len(a.Nodes)), cmp.Compare(a.Message, b.Message))
	})...)
}

func (n *Node) taintStyle() kube.TaintStyle {
	return kube.TaintStyle{Autoscaler: n.status.AutoscalerTaints, MemoryEffect: corev1.TaintEffect(n.status.MemoryTaintEffect)}
}

// taintsOn returns those that the agents may set, or the default ones if none says.
func taintsOn(nodes []Node) (taints []kube.Taint) {
	for _, n := range nodes {
		if n.status == nil || n.Mode == NoAgent {
			continue
		}
		for _, taint := range kube.Taints(n.taintStyle()) {
			if !slices.Contains(taints, taint) {
				taints = append(taints, taint)
			}
		}
	}
	if taints == nil {
		return kube.Taints(kube.TaintStyle{MemoryEffect: corev1.TaintEffectPreferNoSchedule})
	}
	return taints
}

const admissionGroup = "admissionregistration.k8s.io/v1"

// checkPolicy knows the policy by whom it confines, as its name is the Helm release's.
func (c *Client) checkPolicy(ctx context.Context, check *Check) error {
	type object struct {
		Metadata metav1.ObjectMeta
		Spec     struct {
			MatchConditions   []struct{ Expression string }
			ParamKind         *struct{}
			PolicyName        string
			ValidationActions []string
		}
	}
	policies, err := list(ctx, c, query{group: admissionGroup, resource: "validatingadmissionpolicies"}, readJSON[object], func(p *object) (string, bool) {
		// The one with parameters covers only the Eviction API.
		return p.Metadata.Name, p.Spec.ParamKind == nil &&
			slices.ContainsFunc(p.Spec.MatchConditions, func(m struct{ Expression string }) bool { return strings.Contains(m.Expression, "'evictd:nodes'") })
	})
	if err != nil {
		return err
	}
	bindings, err := list(ctx, c, query{group: admissionGroup, resource: "validatingadmissionpolicybindings"}, readJSON[object], func(b *object) (string, bool) {
		return b.Metadata.Name, slices.Contains(policies, b.Spec.PolicyName) && slices.Contains(b.Spec.ValidationActions, "Deny")
	})
	if err == nil && len(bindings) == 0 {
		fault := "is missing"
		if len(policies) > 0 {
			fault = policies[0] + " has no binding that denies"
		}
		check.Findings = append(check.Findings, Finding{
			Kind: "policy", Problem: true, Message: "the admission policy " + fault + ", so any one agent may change every node and delete every pod",
		})
	}
	return err
}

// checkAutoscaler also looks for the autoscaler's ConfigMap, which is all that shows of one that a provider runs.
func (c *Client) checkAutoscaler(ctx context.Context, check *Check, nodes []Node) error {
	var plain []string
	for _, n := range nodes {
		if n.status != nil && n.Mode != NoAgent && !n.status.AutoscalerTaints {
			plain = append(plain, n.Name)
		}
	}
	if len(plain) == 0 {
		return nil
	}
	type autoscaler struct {
		sign string
		told bool
	}
	found, err := list(ctx, c, query{group: appsGroup, resource: "deployments"}, readJSON[workload], func(w *workload) (autoscaler, bool) {
		for _, container := range w.Spec.Template.Spec.Containers {
			if strings.Contains(container.Image, "cluster-autoscaler") {
				return autoscaler{"Deployment " + w.Metadata.Namespace + "/" + w.Metadata.Name, namesStatusTaints(container)}, true
			}
		}
		return autoscaler{}, false
	})
	if len(found) == 0 {
		const name = "cluster-autoscaler-status"
		var failure error
		found, failure = list(ctx, c, query{resource: "configmaps", namespace: metav1.NamespaceSystem, fields: "metadata.name=" + name}, readJSON[struct{}],
			func(*struct{}) (autoscaler, bool) { return autoscaler{sign: "ConfigMap kube-system/" + name}, true })
		err = cmp.Or(err, failure)
	}
	if i := slices.IndexFunc(found, func(a autoscaler) bool { return !a.told }); i >= 0 {
		check.Findings = append(check.Findings, Finding{Kind: "autoscaler", Problem: true, Nodes: plain, Message: fmt.Sprintf(
			"cluster-autoscaler runs (%s) and may copy evictd's taints into the template of a node group, which then does not grow; set autoscalerTaints: true", found[i].sign)})
	}
	return err
}

// namesStatusTaints reports whether the autoscaler's flags tell it of each plain taint.
func namesStatusTaints(autoscaler corev1.Container) bool {
	line := strings.ReplaceAll(strings.Join(slices.Concat(autoscaler.Command, autoscaler.Args), " "), "=", " ")
	return !slices.ContainsFunc(kube.Taints(kube.TaintStyle{}), func(t kube.Taint) bool { return !strings.Contains(line, "-status-taint "+t.Key) })
}
