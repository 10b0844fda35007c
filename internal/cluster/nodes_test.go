package cluster

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictd/evictd/internal/report"
)

var noon = time.Date(2026, 12, 25, 12, 0, 0, 0, time.UTC)

// nodeSaying has a status from noon, unless the message is empty.
func nodeSaying(name, message string) corev1.Node {
	n := corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if message != "" {
		n.Status.Conditions = []corev1.NodeCondition{{Type: report.StatusCondition, Message: message, LastHeartbeatTime: metav1.NewTime(noon)}}
	}
	return n
}

func TestStatusIsHeldAgainstTheNodeAndThePod(t *testing.T) {
	agent := func(ready bool, started time.Duration, edits ...func(*corev1.Pod)) []corev1.Pod {
		p := corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "evictd", OwnerReferences: []metav1.OwnerReference{{Kind: "DaemonSet", Name: "evictd", Controller: new(true)}}},
			Spec:       corev1.PodSpec{NodeName: "a", HostPID: true, Containers: []corev1.Container{{Name: "evictd"}}},
			Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{
				Name: "evictd", Ready: ready, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(noon.Add(started))}},
			}}},
		}
		for _, edit := range edits {
			edit(&p)
		}
		return []corev1.Pod{p}
	}
	crashing := func(p *corev1.Pod) {
		p.Status.ContainerStatuses[0].State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
	}
	inPod := report.Status{DaemonSet: "evictd/evictd"}.Encode()
	lost := nodeSaying("a", inPod)
	lost.Status.Conditions = append(lost.Status.Conditions, corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionUnknown})
	for _, c := range []struct {
		node corev1.Node
		pods any
		mode Mode
		why  string
	}{
		{nodeSaying("a", ""), nil, NoAgent, ""},
		{nodeSaying("a", ""), agent(true, 0, func(p *corev1.Pod) { p.Spec.HostPID = false }), NoAgent, ""},
		{nodeSaying("a", ""), agent(true, 0), Unknown, "older release"},
		{nodeSaying("a", ""), agent(false, 0, crashing), NotReady, "CrashLoopBackOff"},
		{nodeSaying("a", "{"), nil, Unknown, "cannot be read"},
		{nodeSaying("a", report.Status{}.Encode()), nil, Enforcing, ""},
		{nodeSaying("a", report.Status{DryRun: true}.Encode()), nil, DryRun, ""},
		{nodeSaying("a", report.Status{Stopped: true}.Encode()), nil, NoAgent, "stopped"},
		{nodeSaying("a", report.Status{BootID: "earlier"}.Encode()), nil, NoAgent, "since the node was started"},
		{nodeSaying("a", report.Status{NotReady: "wrong root", DaemonSet: "evictd/evictd"}.Encode()), agent(false, 0), NotReady, "wrong root"},
		{nodeSaying("a", inPod), agent(true, -time.Second), Enforcing, ""},
		{nodeSaying("a", inPod), forbidden, Enforcing, ""},
		{nodeSaying("a", inPod), nil, NoAgent, "no longer has a pod"},
		{nodeSaying("a", inPod), agent(true, 0, func(p *corev1.Pod) { p.Namespace = "tenant" }), NoAgent, "no longer has a pod"},
		{nodeSaying("a", inPod), agent(false, 0), NotReady, "readiness probe"},
		{nodeSaying("a", inPod), agent(false, 0, crashing), NotReady, "CrashLoopBackOff"},
		{nodeSaying("a", inPod), agent(true, time.Hour, func(p *corev1.Pod) { p.Spec.Containers[0].Args = []string{"--dry-run"} }), DryRun, "reportDryRun is off"},
		{lost, agent(false, 0), Unknown, "the kubelet has stopped reporting"},
	} {
		nodes, unread, err := holding(t, map[string]any{"nodes": []corev1.Node{c.node}, "pods": c.pods}).Nodes(t.Context(), "")
		check(t, err)
		_, refused := c.pods.(metav1.Status)
		if n := nodes[0]; n.Mode != c.mode || !strings.Contains(n.Why, c.why) || (n.Why == "") != (c.why == "") || refused != (len(unread) > 0) {
			t.Errorf("the node is %s (%s), want %s (%s); unread: %q", n.Mode, n.Why, c.mode, c.why, unread)
		}
	}
}
