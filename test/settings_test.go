package test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// checkSettings returns what "evictd check" gives: "value from origin" by "kind signal", and the warnings.
func checkSettings(t *testing.T, n *nodetest.Node, flags ...string) (thresholds map[string]string, warnings string) {
	t.Helper()
	var report struct {
		Thresholds []struct{ Signal, Kind, Value, Origin string }
		Warnings   []string
	}
	nodetest.Check(t, json.Unmarshal([]byte(n.Run(node.Cmd(append([]string{"evictd", "check", "-o", "json"}, flags...)...))), &report))
	thresholds = map[string]string{}
	for _, threshold := range report.Thresholds {
		thresholds[threshold.Kind+" "+threshold.Signal] = threshold.Value + " from " + threshold.Origin
	}
	return thresholds, strings.Join(report.Warnings, "\n")
}

func TestCheckWarnsOfTheKernelsReserve(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	nodetest.Check(t, n.Override("/proc/sys/vm/min_free_kbytes", "1048576\n"))
	_, warnings := checkSettings(t, n, "--memory-accounting=workingSet", "--eviction-hard=memory.available<100Mi")
	agenttest.WantText(t, warnings, "cannot fire in time", "vm.min_free_kbytes")
	if _, warnings := checkSettings(t, n, "--eviction-hard=memory.available<100Mi"); warnings != "" {
		t.Errorf("the default accounting leaves the reserve out, yet: %s", warnings)
	}
}

func TestOneThresholdKeepsTheOtherDefaults(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	const flag = "--eviction-hard=memory.available<64Mi"
	thresholds, _ := checkSettings(t, n, flag)
	for key, want := range map[string]string{
		"hard memory.available": "64Mi from flag", "hard nodefs.available": "10% from default", "hard nodefs.inodesFree": "5% from default",
	} {
		if thresholds[key] != want {
			t.Errorf("%s is %q, want %q", key, thresholds[key], want)
		}
	}

	a := agenttest.Start(t, n, flag)
	writer := a.Run("writer", "-- hog --disk 206Mi --fallocate")
	agenttest.WantExit(t, writer, 137, "The node was low on resource: ephemeral-storage")
}

func TestUnmodifiedKubeletConfiguration(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	n.WriteFile("/run/kubelet.yaml", `apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication:
  anonymous: {enabled: false}
cgroupDriver: systemd
clusterDNS: [10.96.0.10]
containerRuntimeEndpoint: ""
evictionPressureTransitionPeriod: 0s
imageMinimumGCAge: 0s
evictionHard:
  memory.available: "256Mi"
staticPodPath: /etc/kubernetes/manifests
`)
	thresholds, warnings := checkSettings(t, n, "--config=/run/kubelet.yaml")
	if !strings.HasPrefix(thresholds["hard memory.available"], "256Mi from /run/kubelet.yaml") || thresholds["hard nodefs.available"] != "" {
		t.Errorf("want only the file's threshold: %v", thresholds)
	}
	agenttest.WantText(t, warnings, "dropped: nodefs.available<10%", "working set")

	a := agenttest.Start(t, n, "--config=/run/kubelet.yaml")
	agenttest.WantVictim(t, a.Run("greedy", "-- hog --memory 288Mi"), "memory.available")
}

func TestLaterSettingsWin(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	n.WriteFile("/run/main.yaml", "\ufeff# A comment.\r\nevictionHard: {memory.available: 1Mi, nodefs.available: 1Mi, pid.available: 10}\r\n")
	n.WriteFile("/run/drop-ins/10.json", `{"evictionHard": {"nodefs.available": "2Mi", "pid.available": "20"}}`)
	flags := []string{"--config=/run/main.yaml", "--config-dir=/run/drop-ins", "--eviction-hard=pid.available<30"}
	thresholds, _ := checkSettings(t, n, flags...)
	agenttest.WantText(t, thresholds["hard memory.available"], "1Mi from /run/main.yaml")
	agenttest.WantText(t, thresholds["hard nodefs.available"], "2Mi from /run/drop-ins/10.json")
	agenttest.WantText(t, thresholds["hard pid.available"], "30 from flag")
	text := n.Run(node.Cmd(append([]string{"evictd", "check"}, flags...)...))
	for key := range thresholds {
		agenttest.WantText(t, text, strings.TrimPrefix(key, "hard "))
	}
}

func TestBadSettingsExitBeforeAnythingIsTouched(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	n.WriteFile("/tmp/misspelt.yaml", "dryRun: true\nevictionHrad: {}\n")
	n.WriteFile("/tmp/twice.yaml", "dryRun: true\ndryRun: false\n")
	n.WriteFile("/tmp/huge.yaml", strings.Repeat("# padding\n", 200_000))
	everything := node.Cmd("find", "/run", "/var/lib", "/tmp", "/sys/fs/cgroup", "-not", "-path", "/sys/*", "-o", "-type", "d")
	before := n.Run(everything)

	for flag, texts := range map[string][]string{
		"--eviction-hard=memory.availble<1Gi":                     {"--eviction-hard", `"memory.available"`},
		"--eviction-hard=memory.available<500mb":                  {"--eviction-hard", "500Mi"},
		"--eviction-hard=memory.available<500m":                   {"500Mi"},
		"--eviction-hard=memory.available<-1Gi":                   {"negative"},
		"--eviction-hard=memory.available<99999999999999999999Gi": {"memory.available"},
		"--eviction-soft=memory.available<1Gi":                    {"grace"},
		"--eviction-hrad=":                                        {`"--eviction-hard"`},
		"--config=/tmp/misspelt.yaml":                             {"/tmp/misspelt.yaml:2", `"evictionHard"`},
		"--config=/tmp/twice.yaml":                                {"/tmp/twice.yaml:2", "dryRun"},
		"--config=/tmp/huge.yaml":                                 {"/tmp/huge.yaml"},
		"--config=/tmp/absent.yaml":                               {"/tmp/absent.yaml"},
	} {
		agenttest.WantExit(t, n.Start(node.Cmd("evictd", flag)), 2, texts...)
		agenttest.WantExit(t, n.Start(node.Cmd("evictd", "check", flag)), 2, texts...)
	}
	agenttest.WantExit(t, n.Start(node.Cmd("evictd", "--node-cgroup=/absent")), 2, "--node-cgroup")
	agenttest.WantExit(t, n.Start(node.Cmd("evictd", "stauts")), 2, `"stauts"; did you mean "status"?`)
	n.Run(node.Cmd("evictd", "check"))
	if after := n.Run(everything); after != before {
		t.Errorf("the node had:\n%s\nand now has:\n%s", before, after)
	}
}
