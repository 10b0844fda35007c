//go:build daemons

package cluster

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

const (
	hostPath   = "/var/lib/uploads"
	overlayDir = "/run/overlay"
	overlay    = `resources: [../shipped]
images: [{name: localhost/evictd, newName: example.com/evictd, newTag: test}]
configMapGenerator: [{name: evictd-config, namespace: evictd, behavior: replace, files: [config.yaml]}]
`
	bothPressures = "EvictdDiskPressure=True EvictdMemoryPressure=True evictd/disk-pressure:NoSchedule evictd/memory-pressure:PreferNoSchedule"
	foreignTaint  = "theirs:PreferNoSchedule"
)

// TestShippedManifests follows one installation from "kubectl apply -k" to its removal, and then one by Helm.
func TestShippedManifests(t *testing.T) {
	f := newFixture(t, node.Config{Disks: []node.Disk{{Size: 768 * node.MiB}}}, daemons.ClusterConfig{})
	for _, step := range []struct {
		name string
		test func(*testing.T, *fixture)
	}{
		{"the thresholds are above the kubelet's defaults", thresholdsLeadKubelet},
		{"the DaemonSet evicts hogs", daemonSetEvicts},
		{"a critical DaemonSet starts with the tolerations", tolerationsLetIn},
		{"an update keeps the taints", updateKeepsTaints},
		{"deleting the DaemonSet removes them", deletionRemovesTaints},
		{"untaint removes what is left", untaintRemovesLeftovers},
		{"the chart's presets are valid", presetsAreValid},
		{"the chart starts in a dry run", chartStartsInADryRun},
		{"an upgrade enforces", upgradeEnforces},
		{"going back to a dry run lifts the taints", dryRunLiftsTheTaints},
		{"an uninstall leaves nothing", uninstallLeavesNothing},
		{"the policy confines an agent", policyConfinesAgent},
		{"the chart adopts the kustomization", chartAdoptsTheKustomization},
		{"a stuck clean-up blocks nothing", stuckCleanupBlocksNothing},
	} {
		if !f.step(step.name, step.test) {
			for _, namespace := range []string{agentNamespace, chartNamespace} {
				log, err := f.TryKubectl("logs", "--namespace="+namespace, "--selector=app.kubernetes.io/name=evictd", "--all-containers", "--tail=-1")
				t.Logf("the agent's log in %s (%v):\n%s", namespace, err, log)
			}
			return
		}
	}
}

// step runs a subtest, leaves what it made for the next, and reports whether it passed.
func (f *fixture) step(name string, test func(*testing.T, *fixture)) bool {
	return f.t.whole.Run(name, func(t *testing.T) {
		f.t.TB = t
		defer func() { f.t.TB = f.t.whole }()
		test(t, f)
	})
}

func thresholdsLeadKubelet(t *testing.T, f *fixture) {
	f.Node.WriteFile("/run/defaults.yaml", "kind: KubeletConfiguration")
	check := func(flags ...string) string {
		return f.Node.Run(node.Cmd(append([]string{"evictd", "check", "-o", "json", "--kubelet-config=/run/defaults.yaml"}, flags...)...))
	}
	agenttest.WantText(t, check("--runtime=kubernetes", "--config="+shippedDir+"/config.yaml"), `"warnings": []`)
	agenttest.WantText(t, check(), "the kubelet may act first", "add --runtime=local,kubernetes")
}

// loadAgentImage packs the binary under test as "make image" does.
func loadAgentImage(t *testing.T, f *fixture) {
	archive := filepath.Join(t.TempDir(), "image.tar")
	pack := exec.Command("go", "run", "../../deploy/image", "-name=example.com/evictd:test", filepath.Join(nodetest.Binaries(t).Dir, "evictd"), archive)
	if output, err := pack.CombinedOutput(); err != nil {
		t.Fatalf("pack the image: %v\n%s", err, output)
	}
	content, err := os.ReadFile(archive)
	nodetest.Check(t, err)
	f.Node.Run(node.Command{
		Args: []string{"ctr", "--namespace=k8s.io", "images", "import", "--local", "-"}, Stdin: bytes.NewReader(content), Uncharged: true,
	})
}

func withHostPath(p *corev1.Pod) {
	source := corev1.HostPathVolumeSource{Path: hostPath, Type: new(corev1.HostPathDirectoryOrCreate)}
	p.Spec.Volumes = append(p.Spec.Volumes, corev1.Volume{Name: "uploads", VolumeSource: corev1.VolumeSource{HostPath: &source}})
	p.Spec.Containers[0].VolumeMounts = append(p.Spec.Containers[0].VolumeMounts, corev1.VolumeMount{Name: "uploads", MountPath: "/uploads"})
}

func (f *fixture) awaitRollout() {
	f.Kubectl("rollout", "status", "--namespace=evictd", "daemonset/evictd", "--timeout="+node.Patience().String())
}

func daemonSetEvicts(t *testing.T, f *fixture) {
	loadAgentImage(t, f)
	thresholds := strings.ReplaceAll(f.podMemoryThreshold(192*node.MiB)+", "+f.diskThreshold(96*node.MiB), "<", ": ")
	f.Node.WriteFile(overlayDir+"/kustomization.yaml", overlay)
	f.Node.WriteFile(overlayDir+"/config.yaml", "evictedPods: keep\nevictionHard: {"+thresholds+"}")
	f.Kubectl("apply", "--kustomize", overlayDir)
	f.launch(
		hogPod("bystander", "--memory 8Mi --disk 1Mi"),
		hogPod("leaker", "--memory 256Mi --memory-rate "+agenttest.Pace(128*node.MiB)+onCue),
		// In its layer, which takes the most mounts to see.
		hogPod("writer", "--disk 160Mi --disk-rate "+agenttest.Pace(64*node.MiB)+" --wait-file "+cueDir+"/write"),
		hogPod("uploader", "--disk max --disk-rate "+agenttest.Pace(128*node.MiB)+" --dir /uploads --wait-file "+cueDir+"/upload", withHostPath),
	)
	f.awaitRollout()

	f.giveCue()
	f.awaitEvent("leaker", "Evicted", "low on resource: memory")
	f.awaitKept("leaker", "low on resource")
	f.Node.WriteFile(cueDir+"/write", "")
	f.awaitEvent("writer", "Evicted", "low on resource: ephemeral-storage")
	f.awaitKept("writer", "low on resource")
	// The agent's container has no mount of this directory.
	f.Node.WriteFile(cueDir+"/upload", "")
	f.awaitEvent("uploader", "Evicted", "low on resource: ephemeral-storage")
	f.awaitKept("uploader", "low on resource")
	agenttest.WantText(t, f.Node.Run(node.Cmd("evictd", "explain", "uploader")), "Runaway", hostPath+"/hog-")
	f.Node.Run(node.Shell("rm " + hostPath + "/hog-*"))
	f.awaitStanding(bothPressures)
	f.wantUntouched("bystander")

	// Every source answers from inside the pod, and its commands work there.
	agenttest.WantText(t, f.Kubectl("exec", "--namespace=evictd", "daemonset/evictd", "--", "evictd", "history"), "leaker", "writer")
	if status := f.Node.Run(node.Cmd("evictd", "status", "-o", "json")); !strings.Contains(status, `"warnings": []`) {
		t.Errorf("the agent has warnings: %s", status)
	}
	for _, request := range f.Requests(agentNamespace, agentAccount) {
		// The fixture's own probe of the policy is a dry run.
		if request.Code == 403 && !strings.Contains(request.URI, "dryRun") {
			t.Errorf("the agent was refused: %+v", request)
		}
	}
}

func tolerationsLetIn(_ *testing.T, f *fixture) {
	network := hogPod("network", "", asCritical)
	network.Spec.Tolerations = []corev1.Toleration{{Key: "CriticalAddonsOnly", Operator: corev1.TolerationOpExists}}
	template := replicaSetOf(network, 1).Spec
	f.create(map[string]any{
		"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": map[string]string{"name": "network"},
		"spec": map[string]any{"selector": template.Selector, "template": template.Template},
	})
	f.Kubectl("wait", "daemonset/network", "--for=jsonpath={.status.observedGeneration}=1")
	f.Kubectl("wait", "daemonset/network", "--for=jsonpath={.status.desiredNumberScheduled}=0")
	f.Kubectl("patch", "daemonset/network", "--type=json", "--patch-file="+shippedDir+"/tolerations.patch.json")
	f.Kubectl("wait", "daemonset/network", "--for=jsonpath={.status.numberReady}=1")
}

func updateKeepsTaints(t *testing.T, f *fixture) {
	taintWrites := func() (count int) {
		for _, request := range f.Requests(agentNamespace, agentAccount) {
			if request.Verb == "patch" && request.Resource == "nodes" {
				count++
			}
		}
		return count
	}
	before := taintWrites()
	f.Kubectl("rollout", "restart", "--namespace=evictd", "daemonset/evictd")
	f.awaitRollout()
	f.awaitStanding(bothPressures)
	if writes := taintWrites() - before; writes > 0 {
		t.Errorf("the taints were written %d times during the update", writes)
	}
}

func wantNoTrace(t *testing.T, f *fixture) {
	t.Helper()
	nodetest.Check(t, f.standsAs(foreignTaint)())
	if conditions := f.Kubectl("get", "node", daemons.NodeName, "--output=jsonpath={.status.conditions[*].type}"); strings.Contains(conditions, "Evictd") || !strings.Contains(conditions, "Ready") {
		t.Errorf("the node has the conditions %s, want just the kubelet's", conditions)
	}
}

func deletionRemovesTaints(t *testing.T, f *fixture) {
	f.Kubectl("taint", "node", daemons.NodeName, foreignTaint)
	f.Kubectl("delete", "--namespace=evictd", "daemonset/evictd", "--cascade=foreground")
	wantNoTrace(t, f)
}

func untaintRemovesLeftovers(t *testing.T, f *fixture) {
	for _, args := range [][]string{
		{"--kubeconfig=" + daemons.AdminKubeconfig, "node/" + daemons.NodeName},
		f.agentFlags(), // As the packages run it.
	} {
		f.Kubectl("taint", "node", daemons.NodeName, "evictd/pid-pressure:NoSchedule", "evictd/drain:NoSchedule")
		f.Kubectl("patch", "node", daemons.NodeName, "--subresource=status",
			`--patch={"status": {"conditions": [{"type": "EvictdPIDPressure", "status": "True"}]}}`)
		f.Node.Run(node.Cmd(append([]string{"evictd", "untaint"}, args...)...))
		wantNoTrace(t, f)
	}
}
