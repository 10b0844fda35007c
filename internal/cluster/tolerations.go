package cluster

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"github.com/evictd/evictd/internal/manifest"
	"github.com/evictd/evictd/internal/runtime/kube"
)

const appsGroup = "apps/v1"

// workload is any object that has a pod template.
type workload struct {
	Metadata metav1.ObjectMeta
	Spec     struct {
		Template    corev1.PodTemplateSpec
		JobTemplate struct {
			Spec struct{ Template corev1.PodTemplateSpec }
		}
	}
}

// workloadKinds are those whose template can be patched. A Job's cannot, but its pod can.
var workloadKinds = []struct{ kind, group string }{
	{"DaemonSet", appsGroup}, {"Deployment", appsGroup}, {"StatefulSet", appsGroup}, {"CronJob", "batch/v1"},
}

// checkTolerations finds what the scheduler and the kubelet would let onto a node under the kubelet's
// pressure, and the taints would keep off.
func (c *Client) checkTolerations(ctx context.Context, check *Check, namespace string, taints []kube.Taint) {
	for _, k := range workloadKinds {
		resource := strings.ToLower(k.kind) + "s"
		found, err := list(ctx, c, query{group: k.group, resource: resource, namespace: namespace}, readJSON[workload], func(w *workload) (Finding, bool) {
			if k.kind == "CronJob" {
				return lackOf(k.kind, w.Metadata, "/spec/jobTemplate/spec/template/spec", w.Spec.JobTemplate.Spec.Template.Spec, taints)
			}
			return lackOf(k.kind, w.Metadata, "/spec/template/spec", w.Spec.Template.Spec, taints)
		})
		check.note("the tolerations of "+resource, err)
		check.Findings = append(check.Findings, found...)
	}
	found, err := list(ctx, c, query{resource: "pods", namespace: namespace}, readPods, func(p *corev1.Pod) (Finding, bool) {
		owner := cmp.Or(metav1.GetControllerOfNoCopy(p), &metav1.OwnerReference{})
		if slices.Contains([]string{"DaemonSet", "ReplicaSet", "StatefulSet", "Node"}, owner.Kind) || p.DeletionTimestamp != nil || namedItsNode(p) {
			return Finding{}, false
		}
		spec := p.Spec
		spec.NodeName = "" // The scheduler chose it, and will choose the next pod's.
		finding, lacks := lackOf("Pod", p.ObjectMeta, "/spec", spec, taints)
		if p.Status.Phase == corev1.PodSucceeded || p.Status.Phase == corev1.PodFailed {
			// Its maker may have been mended since.
			finding.Problem, finding.Kubectl = false, nil
			finding.Message += "; it has finished, but whatever makes such pods needs the tolerations"
		} else {
			finding.Message += "; the patch mends this pod, but whatever makes such pods needs the same"
		}
		return finding, lacks
	})
	check.note("the tolerations of pods", err)
	check.Findings = append(check.Findings, found...)
}

// namedItsNode reports whether a pod was made with a nodeName. A binding leaves no such managed field.
func namedItsNode(p *corev1.Pod) bool {
	return slices.ContainsFunc(p.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:nodeName"`))
	})
}

func tolerates(spec corev1.PodSpec, taint corev1.Taint) bool {
	return slices.ContainsFunc(spec.Tolerations, func(t corev1.Toleration) bool { return t.ToleratesTaint(klog.Logger{}, &taint, false) })
}

// lackOf takes the pod spec at a JSON pointer in an object.
func lackOf(kind string, meta metav1.ObjectMeta, pointer string, spec corev1.PodSpec, taints []kube.Taint) (Finding, bool) {
	if spec.NodeName != "" || spec.NodeSelector[corev1.LabelOSStable] == string(corev1.Windows) {
		return Finding{}, false
	}
	critical := func() bool { return manifest.FromPod(&corev1.Pod{Spec: spec}).Critical() }
	var lacking []string
	underPressure := false
	for _, taint := range taints {
		// A DaemonSet's pods are given the tolerations of all the kubelet's taints.
		scheduled := kind == "DaemonSet" || tolerates(spec, corev1.Taint{Key: taint.KubeletKey, Effect: corev1.TaintEffectNoSchedule})
		if scheduled && taint.Effect == corev1.TaintEffectNoSchedule && !tolerates(spec, taint.Taint) &&
			(taint.KubeletKey == corev1.TaintNodeMemoryPressure || critical()) {
			lacking, underPressure = append(lacking, taint.Key), underPressure || taint.KubeletKey != corev1.TaintNodeUnschedulable
		}
	}
	if !underPressure {
		return Finding{}, false
	}
	return Finding{
		Kind: "tolerations", Problem: true,
		Message: fmt.Sprintf("%s %s/%s runs under the kubelet's pressure, but does not tolerate %s", kind, meta.Namespace, meta.Name, strings.Join(lacking, ", ")),
		Kubectl: []string{
			"--namespace", meta.Namespace, "patch", strings.ToLower(kind), meta.Name, "--type=json", "--patch", patchAdding(lacking, pointer, len(spec.Tolerations) > 0),
		},
	}, true
}

// patchAdding is a JSON patch, as the other kinds would replace the list.
func patchAdding(keys []string, pointer string, hasList bool) string {
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value any    `json:"value"`
	}
	var patch []operation
	if !hasList {
		patch = append(patch, operation{"add", pointer + "/tolerations", []any{}})
	}
	for _, key := range keys {
		patch = append(patch, operation{"add", pointer + "/tolerations/-", corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists}})
	}
	text, _ := json.Marshal(patch) // It holds only text.
	return string(text)
}
