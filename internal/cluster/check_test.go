package cluster

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictd/evictd/internal/report"
	"github.com/evictd/evictd/internal/runtime/kube"
)

func TestFindingsAreGroupedAndWhatIsUnreadFailsTheCheck(t *testing.T) {
	warned, windows := report.Status{Warnings: []string{"the kubelet may act first"}, AutoscalerTaints: true}.Encode(), nodeSaying("w", "")
	windows.Labels = map[string]string{corev1.LabelOSStable: "windows"}
	c, err := holding(t, map[string]any{
		"nodes": []corev1.Node{nodeSaying("a", warned), nodeSaying("b", warned), nodeSaying("c", ""), windows}, "cronjobs": forbidden,
	}).Check(t.Context(), "", "")
	check(t, err)
	var got []string
	for _, f := range c.Findings {
		got = append(got, fmt.Sprint(f.Kind, " ", f.Problem, f.Nodes))
	}
	if !slices.Equal(got, []string{"agent true [c]", "policy true []", "agent-warning false [a b]"}) {
		t.Errorf("the findings are %q", got)
	}
	if c.Findings = nil; c.Passed() || len(c.Unread) != 1 || !strings.Contains(c.Unread[0], "cronjobs") {
		t.Errorf("unread: %q", c.Unread)
	}
}

func TestAutoscalerPassesIfItIsToldOfEachTaint(t *testing.T) {
	told := []string{"--status-taint=evictd/memory-pressure", "--status-taint", "evictd/disk-pressure", "--status-taint=evictd/pid-pressure", "--status-taint=evictd/drain"}
	for want, args := range [][]string{told, told[1:]} {
		var deployment workload
		deployment.Spec.Template.Spec.Containers = []corev1.Container{{Image: "example.com/autoscaling/cluster-autoscaler:v1", Args: args}}
		var c Check
		check(t, holding(t, map[string]any{"deployments": []workload{deployment}}).checkAutoscaler(t.Context(), &c, []Node{{Mode: Enforcing, status: &report.Status{}}}))
		if len(c.Findings) != want {
			t.Errorf("with %q the findings are %v", args, c.Findings)
		}
	}
}

func TestOnlyWhatRunsUnderTheKubeletsPressureLacksAToleration(t *testing.T) {
	spec := func(class string, keys ...string) (s corev1.PodSpec) {
		for _, key := range keys {
			s.Tolerations = append(s.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
		}
		s.PriorityClassName = class
		return s
	}
	const critical = "system-node-critical"
	usual := kube.TaintStyle{MemoryEffect: corev1.TaintEffectPreferNoSchedule}
	strict := kube.TaintStyle{Autoscaler: true, MemoryEffect: corev1.TaintEffectNoSchedule}
	for _, c := range []struct {
		kind  string
		spec  corev1.PodSpec
		style kube.TaintStyle
		want  string
	}{
		{"DaemonSet", spec(critical), usual, "evictd/disk-pressure, evictd/pid-pressure, evictd/drain"},
		{"DaemonSet", spec(critical, ""), strict, ""},
		{"DaemonSet", spec(critical, "evictd/disk-pressure", "evictd/pid-pressure"), usual, ""},
		{"DaemonSet", spec(""), usual, ""},
		{"DaemonSet", spec(""), strict, "status-taint.cluster-autoscaler.kubernetes.io/evictd-memory-pressure"},
		{"CronJob", spec(critical), usual, ""},
		{"CronJob", spec("", corev1.TaintNodeDiskPressure), usual, ""},
		{"CronJob", spec(critical, corev1.TaintNodeDiskPressure), usual, "evictd/disk-pressure"},
	} {
		finding, _ := lackOf(c.kind, metav1.ObjectMeta{}, "/spec", c.spec, kube.Taints(c.style))
		if _, got, _ := strings.Cut(finding.Message, "does not tolerate "); got != c.want {
			t.Errorf("a %s with %q and %v lacks %q, want %q", c.kind, c.spec.PriorityClassName, c.spec.Tolerations, got, c.want)
		}
	}
}

func TestFinishedPodThatLacksATolerationIsOnlyAWarning(t *testing.T) {
	spec := corev1.PodSpec{PriorityClassName: "system-node-critical", Tolerations: []corev1.Toleration{{Key: corev1.TaintNodeDiskPressure, Operator: corev1.TolerationOpExists}}}
	for phase, ahead := range map[corev1.PodPhase]bool{corev1.PodPending: true, corev1.PodRunning: true, corev1.PodSucceeded: false, corev1.PodFailed: false} {
		var c Check
		holding(t, map[string]any{"pods": []corev1.Pod{{Spec: spec, Status: corev1.PodStatus{Phase: phase}}}}).checkTolerations(t.Context(), &c, "", taintsOn(nil))
		if len(c.Findings) != 1 || c.Passed() == ahead || (c.Findings[0].Kubectl != nil) != ahead {
			t.Errorf("a pod in the phase %s gives %+v", phase, c)
		}
	}
}
