package config

import (
	"fmt"
	"strings"

	"github.com/evictd/evictd/internal/runtime/local"
	"github.com/evictd/evictd/internal/sys/document"
)

// The fields that code outside the table refers to.
const (
	fieldHard             = "evictionHard"
	fieldGrace            = "evictionSoftGracePeriod"
	fieldReclaim          = "evictionMinimumReclaim"
	fieldMaxPodGrace      = "evictionMaxPodGracePeriod"
	fieldTransitionPeriod = "evictionPressureTransitionPeriod"
	fieldMergeDefaults    = "mergeDefaultEvictionSettings"
	fieldAccounting       = "memoryAccounting"
	fieldMemcg            = "kernelMemcgNotification"
	fieldFilesystems      = "filesystems"
	fieldSystemdPods      = "systemdPods"
	fieldRootDir          = "rootDir"
	fieldRunDir           = "runDir"
	fieldCRIEndpoint      = "containerRuntimeEndpoint"
	fieldKubeletConfig    = "kubeletConfig"
	fieldSocket           = "socket"

	defaultListen = "127.0.0.1:10290"
)

// field is one setting: its names, its default, and how it is stored.
type field struct {
	name string
	flag string // empty for a setting that only a file can hold
	// initial is the default, as a flag would spell it. Empty means none, or a derived one.
	initial string
	// kubelet marks the fields that are read from a KubeletConfiguration.
	kubelet bool
	syntax  syntax
	help    string
	store   store
}

// store parses a field's values into the loader, and prints what is in effect.
type store struct {
	// set takes a Null node to mean the zero value.
	set func(*document.Node) error
	// show prints a single value, and rows a collection. The maps by signal have
	// neither, as they are shown by threshold.
	show func() string
	rows func() []Setting
}

func (f field) bySignal() bool { return f.store.show == nil && f.store.rows == nil }

// table lists every setting, bound to the loader.
func (l *loader) table() []field {
	return []field{
		{fieldHard, "eviction-hard", "", true, thresholdPairs,
			"`thresholds` that evict at once, such as memory.available<500Mi,nodefs.available<10%; 0% turns one off",
			store{set: l.setHard}},
		{"evictionSoft", "eviction-soft", "", true, thresholdPairs,
			"`thresholds` that evict once they have been met for their grace period",
			store{set: l.setSoft}},
		{fieldGrace, "eviction-soft-grace-period", "", true, pairs,
			"grace `periods` of the soft thresholds, such as memory.available=1m30s",
			store{set: l.setGrace}},
		{fieldReclaim, "eviction-minimum-reclaim", "", true, pairs,
			"`amounts` to reclaim beyond a threshold, such as nodefs.available=2Gi",
			store{set: l.setReclaim}},
		{fieldMaxPodGrace, "eviction-max-pod-grace-period", "30", true, single,
			"most `seconds` that a pod gets to stop under a soft threshold; negative defers to the pod",
			scalar(&l.Policy.MaxPodGrace, parseSeconds)},
		{fieldTransitionPeriod, "eviction-pressure-transition-period", "5m", true, single,
			"`duration` for which a condition outlasts its cause",
			scalar(&l.Policy.TransitionPeriod, parseDuration)},
		{fieldMergeDefaults, "", "true", true, boolean, "", scalar(&l.mergeDefaults, document.Bool)},
		{"enforceNodeAllocatable", "enforce-node-allocatable", "pods", true, list,
			"`list` that, if it has pods, applies the hard memory threshold to the pods' parent cgroup too",
			store{set: l.setEnforced, show: joined(&l.enforced)}},
		{"localStorageCapacityIsolation", "local-storage-capacity-isolation", "true", true, boolean,
			"evict a pod that passes its own ephemeral-storage limit", scalar(&l.isolation, document.Bool)},
		{fieldAccounting, "memory-accounting", "available", false, single,
			"`formula` for memory.available: available, or workingSet for the kubelet's",
			scalar(&l.accounting, oneOf("available", "workingSet"))},
		{"countSwap", "count-swap", "false", false, boolean,
			"add free swap to memory.available, and a pod's swap to its usage", scalar(&l.CountSwap, document.Bool)},
		{fieldMemcg, "kernel-memcg-notification", "true", false, boolean,
			"on cgroup v1, have the kernel say when the memory threshold is reached", scalar(&l.MemcgNotification, document.Bool)},
		{fieldFilesystems, "filesystem", "", false, pairs,
			"watch a further filesystem, given as `NAME=PATH`", store{set: l.setFilesystems, rows: l.showFilesystems}},
		{"runtime", "runtime", local.Name, false, list,
			"`list` of the runtimes whose pods may be evicted: local, systemd, cri, docker, runc, kubernetes", store{set: l.setRuntimes, show: joined(&l.Runtimes)}},
		{fieldSystemdPods, "", "", false, list, "", store{set: l.setSystemdPods, rows: l.showSystemdPods}},
		{"hostnameOverride", "hostname-override", "", false, single,
			"`name` of the node (default: the host name)", scalar(&l.NodeName, parseNodeName)},
		{"nodeCgroup", "node-cgroup", "/", false, single,
			"`cgroup` that stands for the node; its limits bound memory and PIDs", scalar(&l.NodeCgroup, parseCgroup)},
		{fieldRootDir, "root-dir", "", false, single,
			"`directory` whose filesystem is nodefs (default: the state directory, or the runtime's own root)", scalar(&l.RootDir, l.parsePath)},
		{"stateDir", "state-dir", defaultStateDir(l.uid), false, single,
			"`directory` for history, state and the scratch space of local pods", scalar(&l.StateDir, l.parsePath)},
		{fieldRunDir, "run-dir", defaultRunDir(l.uid), false, single,
			"`directory` for what must outlast the agent but not the boot", scalar(&l.RunDir, l.parsePath)},
		{fieldSocket, "socket", "", false, single,
			"`path` of the control socket (default: $EVICTD_SOCKET, or evictd.sock in the run directory)",
			scalar(&l.Socket, l.parsePath)},
		{"listen", "listen", defaultListen, false, single,
			"`address` for health and metrics; empty for none", scalar(&l.Listen, parseListen)},
		{"dryRun", "dry-run", "false", false, boolean,
			"decide, record and report, but stop, remove and refuse nothing", scalar(&l.DryRun, document.Bool)},
		{"logFormat", "log-format", "text", false, single,
			"log `format`: text or json", scalar(&l.LogFormat, oneOf("text", "json"))},
		{"logLevel", "log-level", "info", false, single,
			"lowest `level` to log: debug, info, warn or error", scalar(&l.LogLevel, oneOf("debug", "info", "warn", "error"))},
	}
}

func scalar[T any](target *T, parse func(string) (T, error)) store {
	return store{
		set: func(n *document.Node) (err error) {
			if n.Kind == document.Null {
				*target = *new(T)
				return nil
			}
			*target, err = document.Parse(n, parse)
			return err
		},
		show: func() string { return fmt.Sprint(*target) },
	}
}

func listOf(target *[]string, parse func(string) (string, error)) store {
	return store{
		set: func(n *document.Node) (err error) {
			if *target = nil; n.Kind != document.Null {
				*target, err = parseList(n, parse)
			}
			return err
		},
		show: joined(target),
	}
}

func joined(items *[]string) func() string {
	return func() string { return strings.Join(*items, ",") }
}
