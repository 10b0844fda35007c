package config

func (l *loader) kubernetesTable() []field {
	return []field{
		{"kubeconfig", "kubeconfig", "", false, single,
			"`file` that leads to the API server (default: the pod's service account)", scalar(&l.Kubeconfig, optional(l.parsePath))},
		{"kubeletConfig", "kubelet-config", kubeletRootDir + "/config.yaml", false, single,
			"the kubelet's settings `file`, to warn where the kubelet would act first", scalar(&l.KubeletConfig, optional(l.parsePath))},
		{"memoryTaintEffect", "memory-taint-effect", "PreferNoSchedule", false, single,
			"`effect` of the memory taint: PreferNoSchedule or NoSchedule", scalar(&l.MemoryTaintEffect, oneOf("PreferNoSchedule", "NoSchedule"))},
		{"protectingNamespaces", "protecting-namespaces", "", false, list,
			"`list` of patterns for the namespaces whose pods may protect themselves by annotation", listOf(&l.ProtectingNamespaces, parsePattern)},
	}
}
