package config

import (
	"math"
	"strings"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/cri"
	"github.com/evictd/evictd/internal/runtime/docker"
	"github.com/evictd/evictd/internal/runtime/kube"
	"github.com/evictd/evictd/internal/runtime/local"
	"github.com/evictd/evictd/internal/runtime/runc"
	"github.com/evictd/evictd/internal/sys/quantity"
	"github.com/evictd/evictd/internal/sys/rundir"
)

// table has a row for each setting, bound to the loader. "evictd check" keeps its order.
// After a change, run "make settings-reference" to update the manual.
func (l *loader) table() []*field {
	var (
		all        = runtimesThat(func(runtime.Descriptor) bool { return true })
		withImages = runtimesThat(func(d runtime.Descriptor) bool { return d.Images })
		collected  = runtimesThat(func(d runtime.Descriptor) bool { return d.Containers && !d.Orchestrated })
	)
	return []*field{
		{name: "evictionHard", flag: "eviction-hard", kubelet: true, store: l.hardThresholds(),
			help: "`thresholds` that evict at once, such as memory.available<500Mi,nodefs.available<10%; 0% turns one off"},
		{name: "evictionSoft", flag: "eviction-soft", kubelet: true, store: bySignal(l, &l.soft, thresholdPairs, eviction.ParseValue),
			help: "`thresholds` that evict once they have been met for their grace period"},
		{name: "evictionSoftGracePeriod", flag: "eviction-soft-grace-period", kubelet: true, store: bySignal(l, &l.grace, pairs, parseGrace),
			help: "grace `periods`, one for each soft threshold, such as memory.available=1m30s; 0s makes it hard"},
		{name: "evictionMinimumReclaim", flag: "eviction-minimum-reclaim", kubelet: true, store: bySignal(l, &l.reclaim, pairs, eviction.ParseMinimumReclaim),
			help: "`amounts` to reclaim beyond a threshold, such as nodefs.available=2Gi"},
		{name: "evictionMaxPodGracePeriod", flag: "eviction-max-pod-grace-period", initial: "30", kubelet: true, kubeletInitial: "0",
			store: scalar(&l.Policy.MaxPodGrace, parseSeconds), help: "most `seconds` (or a duration) that a pod gets to stop under a soft threshold; negative uses the pod's own grace period"},
		{name: "evictionPressureTransitionPeriod", flag: "eviction-pressure-transition-period", initial: "5m", kubelet: true, kubeletZeroIsUnset: true,
			store: scalar(&l.Policy.TransitionPeriod, parseDuration), help: "`duration` for which a pressure condition stays after its threshold is no longer met"},
		{name: "evictionPressureRecoveryPeriod", flag: "eviction-pressure-recovery-period", initial: "0s",
			store: scalar(&l.Policy.RecoveryPeriod, parseDuration), help: "clear a condition early once its signals have been far from their thresholds for this `duration`; 0s for never"},
		{name: "singleProcessKill", flag: "single-process-kill", initial: "none", store: choice(&l.processKill, "none", eviction.OfEvictablePods, eviction.OfAllPods),
			help: "which `pods` lose only the process that grows, when that is enough: none, evictable, or all, which adds protected ones"},
		{name: "mergeDefaultEvictionSettings", initial: "true", kubelet: true, kubeletInitial: "false", mainFileOnly: true, store: toggle(&l.mergeDefaults),
			help: "if false, evictionHard replaces the default thresholds; main file only"},
		{name: "enforceNodeAllocatable", flag: "enforce-node-allocatable", initial: "pods", kubelet: true, check: l.checkEnforced,
			store: listOf(&l.enforced, parseEnforced), help: "if this `list` has pods, an unset allocatableMemory.available takes the hard threshold and minimum reclaim of memory.available"},
		{name: "localStorageCapacityIsolation", flag: "local-storage-capacity-isolation", initial: "true", kubelet: true,
			store: toggle(&l.isolation), help: "evict a pod that exceeds its own ephemeral-storage limit"},
		{name: "memoryAccounting", flag: "memory-accounting", initial: "available", kubeletInitial: "workingSet",
			store: choice(&l.accounting, "available", "workingSet"), help: "`formula` for memory.available: available, or workingSet for the kubelet's"},
		{name: "countSwap", flag: "count-swap", initial: "false",
			store: toggle(&l.CountSwap), help: "add free swap on disks to memory.available, and a pod's swap there to its usage"},
		{name: "kernelMemcgNotification", flag: "kernel-memcg-notification", initial: "true", kubeletNamesake: true,
			store: toggle(&l.MemcgNotification), help: "on cgroup v1, have the kernel wake the agent at the memory threshold"},
		{name: "filesystems", flag: "filesystem", store: l.filesystemPaths(), help: "watch a further filesystem, given as `NAME=PATH`"},

		{name: "runtime", flag: "runtime", initial: local.Name, restart: true, check: l.checkRuntimes,
			store: listOf(&l.Runtimes, oneOf(all...)), help: "`list` of the runtimes whose pods may be evicted: " + strings.Join(all, ", ")},
		{name: "systemdPods", store: records(&l.SystemdPods, parseSystemdPod, showSystemdPod), help: "units and cgroups that the systemd runtime may evict"},
		{name: "hostnameOverride", flag: "hostname-override", restart: true,
			store: scalar(&l.NodeName, optional(parseNodeName)), help: "`name` of the node (default: the host name)"},
		{name: "nodeCgroup", flag: "node-cgroup", initial: "/", restart: true,
			store: scalar(&l.NodeCgroup, parseCgroup), help: "`cgroup` that stands for the node; its limits bound memory and PIDs"},
		{name: "rootDir", flag: "root-dir",
			store: scalar(&l.RootDir, l.parsePath), help: "`directory` whose filesystem is nodefs (default: the state directory, or the runtime's own root)"},
		{name: "stateDir", flag: "state-dir", initial: defaultStateDir(l.uid), restart: true,
			store: scalar(&l.StateDir, l.parsePath), help: "`directory` for history, state and the scratch space of local pods"},
		{name: "runDir", flag: "run-dir", initial: rundir.Default(l.uid), restart: true,
			store: scalar(&l.RunDir, l.parsePath), help: "`directory` for state that is kept until the next boot"},
		{name: "socket", flag: "socket", restart: true,
			store: scalar(&l.Socket, l.parsePath), help: "`path` of the control socket (default: $EVICTD_SOCKET, or evictd.sock in the run directory)"},
		{name: "listen", flag: "listen", initial: defaultListen, restart: true,
			store: scalar(&l.Listen, optional(parseListen)), help: "`address` for health and metrics; empty for none"},
		{name: "dryRun", flag: "dry-run", initial: "false",
			store: toggle(&l.DryRun), help: "decide, record and report, but stop, remove and refuse nothing"},
		{name: "logFormat", flag: "log-format", initial: "text", restart: true,
			store: choice(&l.LogFormat, "text", "json"), help: "log `format`: text or json"},
		{name: "logLevel", flag: "log-level", initial: "info",
			store: choice(&l.LogLevel, "debug", "info", "warn", "error"), help: "lowest `level` to log: debug, info, warn or error"},

		{name: "containerRuntimeEndpoint", flag: "container-runtime-endpoint", initial: "unix://" + containerdSocket, kubelet: true,
			readBy: []string{cri.Name, kube.Name}, restart: true,
			store: scalar(&l.CRISocket, optional(l.parseEndpoint)), help: "`endpoint` of containerd or CRI-O; the kubernetes runtime defaults to the kubelet's"},
		{name: "imageServiceEndpoint", flag: "image-service-endpoint", kubelet: true, readBy: []string{cri.Name, kube.Name}, restart: true,
			store: scalar(&l.ImageSocket, optional(l.parseEndpoint)), help: "`endpoint` of CRI's image service (default: the runtime's endpoint)"},
		{name: "nriGate", flag: "nri-gate", initial: "false", readBy: []string{cri.Name}, restart: true,
			store: toggle(&l.NRIGate), help: "refuse new CRI pods under pressure or over a limit, as an NRI plugin"},
		{name: "nriEndpoint", flag: "nri-endpoint", initial: "unix:///run/nri/nri.sock", readBy: []string{cri.Name}, restart: true,
			store: scalar(&l.NRISocket, l.parseEndpoint), help: "`endpoint` at which the runtime takes NRI plugins"},
		{name: "dockerEndpoints", flag: "docker-endpoint", initial: "unix://" + dockerSocket, readBy: []string{docker.Name}, restart: true,
			store: listOf(&l.DockerSockets, l.parseEndpoint), help: "`list` of the endpoints of Docker and Podman"},
		{name: "runcRoots", flag: "runc-root", initial: runcRoot, readBy: []string{runc.Name}, restart: true,
			store: listOf(&l.RuncRoots, l.parsePath), help: "`list` of runc's state directories"},
		{name: "disposableContainers", flag: "disposable-containers", readBy: collected,
			store: listOf(&l.Disposable, parsePattern), help: "`list` of patterns, NAME or LABEL=VALUE, for containers that may be removed with their data"},
		{name: "containerRules", readBy: collected, help: "rules that set containers' priority, requests and treatment by name or label",
			store: records(&l.ContainerRules, parseContainerRule, showContainerRule).atMost(maxRules, "%d rules, and the limit is %d; a pattern covers many containers")},

		{name: "imageGCHighThresholdPercent", flag: "image-gc-high-threshold", initial: "85", kubelet: true, readBy: withImages,
			store: scalar(&l.GC.HighPercent, parsePercent), help: "delete unused images when this `percent` of bytes or inodes is in use; 100 turns that off"},
		{name: "imageGCLowThresholdPercent", flag: "image-gc-low-threshold", initial: "80", kubelet: true, readBy: withImages,
			store: scalar(&l.GC.LowPercent, parsePercent), help: "stop deleting images at this `percent` in use"},
		{name: "imageMinimumGCAge", flag: "minimum-image-ttl-duration", initial: "2m", kubelet: true, kubeletZeroIsUnset: true, readBy: withImages,
			store: scalar(&l.GC.MinImageAge, parseDuration), help: "`duration` for which a new image is spared"},
		{name: "imageMaximumGCAge", flag: "maximum-image-ttl-duration", initial: "0s", kubelet: true, readBy: collected, periodicGC: true,
			store: scalar(&l.GC.MaxImageAge, parseDuration), help: "delete an image that is unused for this `duration`; 0s for never"},
		{name: "imageGCPeriod", flag: "image-gc-period", initial: "5m", readBy: withImages,
			store: scalar(&l.GC.ImagePeriod, parsePeriod), help: "longest `duration` between checks for unused images"},
		{name: "keepImages", flag: "keep-images", readBy: withImages,
			store: listOf(&l.GC.KeepImages, parsePattern), help: "`list` of patterns for images that are never deleted"},
		{name: "collectLocalImages", flag: "collect-local-images", initial: "false", readBy: []string{docker.Name},
			store: toggle(&l.GC.LocalImages), help: "on Docker and Podman, also delete tagged images that came from no registry"},
		{name: "keepLocalImageVersions", flag: "keep-local-image-versions", initial: "0", readBy: []string{docker.Name},
			store: scalar(&l.GC.KeepLocalVersions, within(parseInt[int32], 0, math.MaxInt32, "is negative")),
			help:  "on Docker and Podman, keep this `number` of each local repository's newest images, and delete the rest; 0 keeps them all"},
		{name: "trimContainerLogs", flag: "trim-container-logs", initial: "0", readBy: []string{docker.Name},
			store: formatted(&l.TrimLogsTo, quantity.Bytes, quantity.Format),
			help:  "under disk pressure, cut a Docker or Podman container's log down to this `size`, keeping its end; 0 for never"},
		{name: "collectBuildCache", flag: "collect-build-cache", initial: "false", readBy: []string{docker.Name},
			store: toggle(&l.GC.BuildCache), help: "on Docker, also delete the build cache"},
		{name: "containerMinimumGCAge", flag: "minimum-container-ttl-duration", initial: "0s", readBy: collected, periodicGC: true,
			store: scalar(&l.GC.MinContainerAge, parseDuration), help: "keep a dead container for at least this `duration` from its creation"},
		{name: "maxDeadContainers", flag: "maximum-dead-containers", initial: "-1", readBy: collected, periodicGC: true,
			store: scalar(&l.GC.MaxDead, parseInt), help: "`number` of dead containers to keep in all; negative for any"},
		{name: "maxDeadContainersPerContainer", flag: "maximum-dead-containers-per-container", initial: "1", readBy: collected, periodicGC: true,
			store: scalar(&l.GC.MaxDeadPerContainer, parseInt), help: "`number` of dead instances to keep of each container; negative for any"},
		{name: "containerGCPeriod", flag: "container-gc-period", initial: "1m", readBy: collected, periodicGC: true,
			store: scalar(&l.GC.ContainerPeriod, parsePeriod), help: "`duration` between checks for dead containers"},
		{name: "reserveSize", flag: "reserve-size", initial: "32Mi", store: formatted(&l.ReserveBytes, quantity.Bytes, quantity.Format),
			help: "`size` of the file kept on each watched filesystem of a container host, to release when it is full; 0 for none"},

		{name: "kubeconfig", flag: "kubeconfig", readBy: []string{kube.Name}, restart: true,
			store: scalar(&l.Kubeconfig, optional(l.parsePath)), help: "kubeconfig `file` for the API server (default: the pod's service account)"},
		{name: "kubeletConfig", flag: "kubelet-config", initial: kubeletRootDir + "/config.yaml", store: scalar(&l.KubeletConfig, optional(l.parsePath)),
			help: "the kubelet's settings `file`; the default is read only if the running kubelet's settings cannot be learned"},
		{name: "kubeletLead", flag: "kubelet-lead", readBy: []string{kube.Name}, store: bySignal(l, &l.lead, pairs, parseLead),
			help: "`amounts` to add to the kubelet's thresholds to get the agent's, such as memory.available=200Mi,nodefs.available=2%"},
		{name: "daemonSet", flag: "daemonset", readBy: []string{kube.Name}, store: scalar(&l.DaemonSet, optional(parseNamespacedName)),
			help: "the agent's DaemonSet, as `NAMESPACE/NAME`; if it has been deleted, a stopping agent removes its taints and conditions"},
		{name: "memoryTaintEffect", flag: "memory-taint-effect", initial: "PreferNoSchedule", readBy: []string{kube.Name},
			store: choice(&l.MemoryTaintEffect, "PreferNoSchedule", "NoSchedule"), help: "`effect` of the memory taint: PreferNoSchedule or NoSchedule"},
		{name: "autoscalerTaints", flag: "autoscaler-taints", initial: "false", readBy: []string{kube.Name},
			store: toggle(&l.AutoscalerTaints), help: "name the taints so that cluster-autoscaler leaves them out of its templates"},
		{name: "evictedPods", flag: "evicted-pods", initial: "delete", readBy: []string{kube.Name},
			store: choice(&l.EvictedPods, "delete", "keep"), help: "`action` on an evicted Pod object: delete, or keep it as Failed and Evicted"},
		{name: "reportDryRun", flag: "report-dry-run", initial: "false", readBy: []string{kube.Name},
			store: toggle(&l.ReportDryRun), help: "in a dry run, tell the cluster what would have been done, for \"evictd cluster\""},
		{name: "eventRetention", flag: "event-retention", initial: "0s", readBy: []string{kube.Name},
			store: scalar(&l.EventRetention, within(parseDuration, 0, 30*24*time.Hour, "is longer than 720h")),
			help:  "keep the Events of the newest evictions from expiring for this `duration`, up to 720h"},
		{name: "protectingNamespaces", flag: "protecting-namespaces", readBy: []string{kube.Name},
			store: listOf(&l.ProtectingNamespaces, parsePattern), help: "`list` of patterns for the namespaces whose pods may protect themselves by annotation"},

		{name: "limitRanges", store: records(&l.Admission.LimitRanges, parseLimitRange, showLimitRange).atMost(maxRules, tooManyRules),
			help: "bounds and defaults for new pods' requests, limits and host ports"},
		{name: "quotas", store: records(&l.Admission.Quotas, parseQuota, showQuota).atMost(maxRules, tooManyRules),
			help: "total pods, memory, storage and host ports for each namespace or user"},
		{name: "quotaReservationPeriod", flag: "quota-reservation-period", initial: "30s",
			store: scalar(&l.ReservationPeriod, within(parseDuration, time.Second, time.Hour, "is not from 1s to 1h")),
			help:  "`duration` for which an admitted pod holds its quota before it starts, from 1s to 1h"},

		{name: "maxPause", flag: "max-pause", initial: "10m", store: scalar(&l.MaxPause, within(parseDuration, 0, 24*time.Hour, "is longer than 24h")),
			help: "longest `duration` of a job's or container's pause, up to 24h; 0s turns pausing off"},
		{name: "cleanupAllowance", flag: "cleanup-allowance", initial: "16Mi", readBy: []string{local.Name},
			store: formatted(&l.CleanupAllowance, quantity.Bytes, quantity.Format), help: "`amount` that a job of \"evictd run --cleanup\" may write; 0 gives such jobs no exception"},

		{name: "eventBufferSize", flag: "event-buffer-size", initial: "1000",
			store: scalar(&l.EventBufferSize, within(parseInt[int], 1, 100_000, "is not from 1 to 100000")), help: "`number` of events kept for \"evictd events\", up to 100000"},
		// This comes after the filesystems, whose signals a hook may name.
		{name: "hooks", store: records(&l.Hooks, l.parseHook, showHook).atMost(32, "more than %[2]d hooks"),
			help: "commands and webhooks that receive events or make room"},
	}
}
