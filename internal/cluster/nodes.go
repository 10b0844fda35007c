package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictd/evictd/internal/report"
	"github.com/evictd/evictd/internal/runtime/kube"
	"github.com/evictd/evictd/internal/sys/wait"
)

// Mode is what a node's agent is doing.
type Mode string

// The modes.
const (
	Enforcing Mode = "enforcing"
	DryRun    Mode = "dry-run"
	NotReady  Mode = "not-ready"
	NoAgent   Mode = "no-agent"
	// Unknown is an agent that does not say, or whose word may be out of date.
	Unknown Mode = "unknown"
)

// Modes lists them all.
var Modes = []Mode{Enforcing, DryRun, NotReady, NoAgent, Unknown}

const (
	agentLabel, agentName = "app.kubernetes.io/name", "evictd"
	// startSlack allows for a runtime that notes a container's start after the agent in it has reported.
	startSlack = 3 * time.Second
)

// Node is one node, and its agent.
type Node struct {
	Name string `json:"name"`
	Mode Mode   `json:"mode"`
	// Why explains a mode that the agent has not simply stated.
	Why     string `json:"why,omitempty"`
	Version string `json:"version"`
	// Conditions are those of pressure that are not False, the agent's and the kubelet's. Taints are the agent's.
	Conditions []Condition        `json:"conditions"`
	Taints     []string           `json:"taints"`
	Thresholds []report.Threshold `json:"thresholds"`
	Warnings   []string           `json:"warnings"`

	// status is nil if the Node has none that can be read, and reported is when it was written.
	status   *report.Status
	reported time.Time
	linux    bool
}

// Condition is one of a Node's.
type Condition struct {
	Type   corev1.NodeConditionType `json:"type"`
	Status corev1.ConditionStatus   `json:"status"`
}

// Nodes returns those that match a label selector, by name. Unread says what it had to do without.
func (c *Client) Nodes(ctx context.Context, selector string) (nodes []Node, unread []string, err error) {
	listing := wait.Go(func() ([]agentPod, error) {
		return list(ctx, c, query{resource: "pods", labels: agentLabel + "=" + agentName}, readPods, agentOf)
	})
	if nodes, err = list(ctx, c, query{resource: "nodes", labels: selector}, readNodes, describeNode); err != nil {
		return nil, nil, err
	}
	pods, err := listing.Wait(ctx)
	if err != nil {
		unread = append(unread, fmt.Sprintf("cannot tell whether an agent has died since its last report: %v", err))
	} else {
		byNode := map[string][]agentPod{}
		for _, p := range pods {
			byNode[p.node] = append(byNode[p.node], p)
		}
		for i := range nodes {
			nodes[i].weigh(byNode[nodes[i].Name])
		}
	}
	slices.SortFunc(nodes, func(a, b Node) int { return cmp.Compare(a.Name, b.Name) })
	return append([]Node{}, nodes...), unread, nil
}

func describeNode(object *corev1.Node) (Node, bool) {
	n := Node{
		Name: object.Name, Mode: NoAgent, linux: cmp.Or(object.Labels[corev1.LabelOSStable], "linux") == "linux",
		Conditions: []Condition{}, Taints: []string{}, Thresholds: []report.Threshold{}, Warnings: []string{},
	}
	ours := slices.Concat(kube.Taints(kube.TaintStyle{}), kube.Taints(kube.TaintStyle{Autoscaler: true}))
	for _, taint := range object.Spec.Taints {
		if slices.ContainsFunc(ours, func(t kube.Taint) bool { return t.Key == taint.Key }) {
			n.Taints = append(n.Taints, taint.ToString())
		}
	}
	lost := false
	for _, condition := range object.Status.Conditions {
		switch {
		case condition.Type == report.StatusCondition:
			n.take(condition, object.Status.NodeInfo.BootID)
		case condition.Type == corev1.NodeReady:
			lost = condition.Status == corev1.ConditionUnknown
		case strings.HasSuffix(string(condition.Type), "Pressure") && condition.Status != corev1.ConditionFalse:
			n.Conditions = append(n.Conditions, Condition{condition.Type, condition.Status})
		}
	}
	if lost && (n.Mode == Enforcing || n.Mode == DryRun) {
		n.Mode, n.Why = Unknown, fmt.Sprintf("the kubelet has stopped reporting; the agent last said %s", n.Mode)
	}
	return n, true
}

// take believes an agent's status, unless the node has been started again since.
func (n *Node) take(condition corev1.NodeCondition, bootID string) {
	n.reported = condition.LastHeartbeatTime.Time
	status, err := report.ParseStatus(condition.Message)
	switch {
	case err != nil:
		n.Mode, n.Why = Unknown, fmt.Sprintf("its status cannot be read: %v", err)
		return
	case status.Stopped:
		n.Why = "the agent was stopped"
	case status.BootID != bootID:
		n.Why = "no agent has reported since the node was started"
	case status.NotReady != "":
		n.Mode, n.Why = NotReady, status.NotReady
	case status.DryRun:
		n.Mode = DryRun
	default:
		n.Mode = Enforcing
	}
	if n.status = &status; n.Mode != NoAgent {
		n.Version, n.Thresholds, n.Warnings = status.AgentVersion, append(n.Thresholds, status.Thresholds...), append(n.Warnings, status.Warnings...)
		if status.Omitted > 0 {
			n.Warnings = append(n.Warnings, `its status had no room for everything; "evictd status" on the node has the rest`)
		}
	}
}

// agentPod is a pod that a DaemonSet of agents has made.
type agentPod struct {
	node, daemonSet string
	// trouble is why it is not ready, if it is not.
	trouble string
	// started is zero unless its container is running.
	started time.Time
	dryRun  bool
}

// agentOf asks for the host's PIDs too, since any tenant can give a pod the label.
func agentOf(p *corev1.Pod) (agentPod, bool) {
	owner := metav1.GetControllerOfNoCopy(p)
	if owner == nil || owner.Kind != "DaemonSet" || !p.Spec.HostPID || len(p.Spec.Containers) == 0 {
		return agentPod{}, false
	}
	agent := agentPod{node: p.Spec.NodeName, daemonSet: p.Namespace + "/" + owner.Name, dryRun: slices.Contains(p.Spec.Containers[0].Args, "--dry-run")}
	agent.trouble = "is " + cmp.Or(string(p.Status.Phase), "not started")
	for _, c := range p.Status.ContainerStatuses {
		switch state := c.State; {
		case c.Name != p.Spec.Containers[0].Name:
		case state.Waiting != nil:
			agent.trouble = "is waiting: " + state.Waiting.Reason
		case state.Terminated != nil:
			agent.trouble = fmt.Sprintf("has exited with status %d", state.Terminated.ExitCode)
		case state.Running != nil && !c.Ready:
			agent.trouble, agent.started = "fails its readiness probe", state.Running.StartedAt.Time
		case state.Running != nil:
			agent.trouble, agent.started = "", state.Running.StartedAt.Time
		}
	}
	return agent, true
}

// weigh holds the status against the node's agent pods, as an agent that is killed has no last word.
func (n *Node) weigh(pods []agentPod) {
	if n.Mode != NoAgent {
		if n.status == nil || n.status.DaemonSet == "" {
			return
		}
		pods = slices.DeleteFunc(pods, func(p agentPod) bool { return p.daemonSet != n.status.DaemonSet })
		if len(pods) == 0 {
			n.disbelieve(NoAgent, "the DaemonSet "+n.status.DaemonSet+" no longer has a pod here")
		}
	}
	if len(pods) == 0 {
		return
	}
	newest := slices.MaxFunc(pods, func(a, b agentPod) int { return a.started.Compare(b.started) })
	current := n.Mode != NoAgent && !newest.started.IsZero() && !newest.started.After(n.reported.Add(startSlack))
	switch {
	case current && (newest.trouble == "" || n.Mode == NotReady || n.Mode == Unknown):
	case current:
		n.Mode, n.Why = NotReady, "its pod "+newest.trouble
	case newest.trouble != "":
		n.disbelieve(NotReady, "its pod "+newest.trouble)
	case newest.dryRun:
		n.disbelieve(DryRun, "it reports nothing, as reportDryRun is off")
	default:
		n.disbelieve(Unknown, "its pod is ready but reports nothing: it is an older release, or a dry run without reportDryRun")
	}
}

func (n *Node) disbelieve(mode Mode, why string) {
	n.Mode, n.Why, n.Version, n.Thresholds, n.Warnings = mode, why, "", n.Thresholds[:0], n.Warnings[:0]
}
