package kube

import (
	"encoding/json"
	"os"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

var taintStyles = []TaintStyle{{false, corev1.TaintEffectPreferNoSchedule}, {true, corev1.TaintEffectNoSchedule}}

func TestSwitchOfPrefixReplacesTheTaints(t *testing.T) {
	theirs := corev1.Taint{Key: "status-taint.cluster-autoscaler.kubernetes.io/theirs"}
	current := []corev1.Taint{theirs}
	closed := nodeState{statuses: [...]corev1.ConditionStatus{"True", "True", "True"}, cordoned: true}
	open := nodeState{statuses: [...]corev1.ConditionStatus{"False", "False", "False"}}
	for _, closed.style = range append(taintStyles, taintStyles[0]) {
		want := []corev1.Taint{theirs}
		for _, taint := range Taints(closed.style) {
			want = append(want, taint.Taint)
		}
		var differ bool
		if current, differ = closed.taints(current); !differ || !slices.Equal(current, want) {
			t.Errorf("with %+v the taints are %v", closed.style, current)
		}
		if _, differ = closed.taints(current); differ {
			t.Errorf("with %+v the taints are written again", closed.style)
		}
		if left, _ := open.taints(current); !slices.Equal(left, want[:1]) {
			t.Errorf("of %+v an open node keeps %v", closed.style, left)
		}
	}
}

func TestShippedPatchToleratesEveryTaint(t *testing.T) {
	text, err := os.ReadFile("../../../deploy/kubernetes/tolerations.patch.json")
	check(t, err)
	type operation struct{ Value corev1.Toleration }
	var patch []operation
	check(t, json.Unmarshal(text, &patch))
	for _, style := range taintStyles {
		for _, taint := range Taints(style) {
			if !slices.Contains(patch, operation{corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpExists}}) {
				t.Errorf("the patch lacks %s", taint.Key)
			}
		}
	}
}

func TestTaintIsToleratedByEitherKeyOrTheKubelets(t *testing.T) {
	for _, style := range taintStyles {
		for i, taint := range Taints(style)[:len(pressures)] {
			var want [len(pressures)]bool
			want[i] = true
			for _, key := range []string{taint.Key, taint.KubeletKey} {
				d := describe(&corev1.Pod{Spec: corev1.PodSpec{Tolerations: []corev1.Toleration{{Key: key, Operator: corev1.TolerationOpExists}}}})
				if d.tolerates != want {
					t.Errorf("a toleration of %s counts for %v", key, d.tolerates)
				}
			}
		}
	}
}
