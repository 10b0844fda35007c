package config

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

func (l *loader) kubernetesTable() []field {
	return []field{
		{"kubeconfig", "kubeconfig", "", false, single,
			"`file` that leads to the API server (default: the pod's service account)", scalar(&l.Kubeconfig, optional(l.parsePath))},
		{fieldKubeletConfig, "kubelet-config", kubeletRootDir + "/config.yaml", false, single,
			"the kubelet's settings `file`, to decide before its hard thresholds are met and warn where it would act first",
			scalar(&l.KubeletConfig, optional(l.parsePath))},
		{"daemonSet", "daemonset", "", false, single,
			"the agent's DaemonSet, as `NAMESPACE/NAME`; if it is gone when the agent stops, the taints and conditions go too",
			scalar(&l.DaemonSet, optional(parseNamespacedName))},
		{"memoryTaintEffect", "memory-taint-effect", "PreferNoSchedule", false, single,
			"`effect` of the memory taint: PreferNoSchedule or NoSchedule", scalar(&l.MemoryTaintEffect, oneOf("PreferNoSchedule", "NoSchedule"))},
		{"protectingNamespaces", "protecting-namespaces", "", false, list,
			"`list` of patterns for the namespaces whose pods may protect themselves by annotation", listOf(&l.ProtectingNamespaces, parsePattern)},
	}
}

func parseNamespacedName(text string) (string, error) {
	namespace, name, _ := strings.Cut(text, "/")
	if len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0 {
		return "", fmt.Errorf("%.80q is not NAMESPACE/NAME", text)
	}
	return text, nil
}
