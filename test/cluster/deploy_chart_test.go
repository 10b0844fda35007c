//go:build daemons

package cluster

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// No name is the kustomization's, and the namespace would be a number if it went unquoted.
const (
	chartDir       = "/run/chart"
	chartValues    = "/run/values.yaml"
	chartRelease   = "guard"
	chartNamespace = "2026"
	chartName      = chartRelease + "-evictd"

	diskPressure = "EvictdDiskPressure=True evictd/disk-pressure:NoSchedule"
	// Every kind of object that the chart makes, but for the Prometheus Operator's.
	chartKinds = "daemonsets,jobs,configmaps,serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings," +
		"validatingadmissionpolicies,validatingadmissionpolicybindings"
)

func (f *fixture) tryHelm(args ...string) (string, error) {
	command := f.Command(args...)
	command.Args[0] = "helm"
	return f.Node.Node.Run(command)
}

func (f *fixture) helm(args ...string) string {
	f.t.Helper()
	output, err := f.tryHelm(args...)
	nodetest.Check(f.t, err)
	return output
}

// helmRollout runs a command on the release, and waits for its agent.
func (f *fixture) helmRollout(verb string, args ...string) string {
	f.t.Helper()
	output := f.helm(append([]string{verb, chartRelease, "--namespace=" + chartNamespace}, args...)...)
	f.Kubectl("rollout", "status", "--namespace="+chartNamespace, "daemonset/"+chartName, "--timeout="+node.Patience().String())
	return output
}

func presetsAreValid(t *testing.T, f *fixture) {
	chart, err := filepath.Abs("../../deploy/helm/evictd")
	nodetest.Check(t, err)
	nodetest.Check(t, f.Node.Share(chart, chartDir))
	f.Kubectl("create", "namespace", chartNamespace)
	f.Kubectl("label", "namespace", chartNamespace, "pod-security.kubernetes.io/enforce=privileged")

	var presets map[string]any
	nodetest.Check(t, yaml.Unmarshal([]byte(f.Node.ReadFile(chartDir+"/files/presets.yaml")), &presets))
	delete(presets, "default")
	needs := map[string]string{
		"eks": "autoscalerTaints: true", "aks": "autoscalerTaints: true", "gke": "kind: ResourceQuota", "openshift": "securitycontextconstraints",
		"k3s": "/run/k3s/containerd/containerd.sock", "rke2": "/var/lib/rancher/rke2/", "k0s": "rootDir: /var/lib/k0s/kubelet", "microk8s": "rootDir: /var/snap/",
	}
	if got, want := slices.Sorted(maps.Keys(presets)), slices.Sorted(maps.Keys(needs)); !slices.Equal(got, want) {
		t.Errorf("the presets are %v, want %v", got, want)
	}
	var all bytes.Buffer
	for preset, need := range needs {
		// As long as a release's name can be.
		release := preset + strings.Repeat("x", 53-len(preset))
		rendered := f.helm("template", release, chartDir, "--namespace="+chartNamespace, "--set=preset="+preset)
		agenttest.WantText(t, rendered, need)
		all.WriteString(rendered)
		f.Node.WriteFile("/run/preset.yaml", manifestOf(t, rendered, "ConfigMap").Data["config.yaml"])
		f.Node.Run(node.Cmd("evictd", "check", "--runtime=kubernetes", "--config=/run/preset.yaml"))
	}
	create := f.Command("create", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "--filename=-")
	create.Stdin = &all
	f.Node.Run(create)
}

type manifest struct {
	Kind string
	Data map[string]string
	Spec yaml.Node
}

// manifestOf returns the first object of a kind.
func manifestOf(t *testing.T, documents, kind string) manifest {
	t.Helper()
	for decoder := yaml.NewDecoder(strings.NewReader(documents)); ; {
		var m manifest
		if err := decoder.Decode(&m); errors.Is(err, io.EOF) {
			t.Fatalf("no %s in:\n%s", kind, documents)
		} else {
			nodetest.Check(t, err)
		}
		if m.Kind == kind {
			return m
		}
	}
}

func chartStartsInADryRun(t *testing.T, f *fixture) {
	f.Kubectl("taint", "node", daemons.NodeName, foreignTaint+"-")
	f.Kubectl("delete", "daemonsets,pods", "--all", "--grace-period=1", "--wait=false")
	f.Apply(operatorKind("PodMonitor") + operatorKind("PrometheusRule"))
	f.Kubectl("wait", "customresourcedefinitions", "--all", "--for=condition=Established")
	// The disk's threshold is there for a taint that lasts. Every other default is off, as this node is small.
	thresholds := strings.ReplaceAll(f.podMemoryThreshold(192*node.MiB)+", "+f.diskThreshold(64*node.MiB), "<", ": ")
	f.Node.WriteFile(chartValues, fmt.Sprintf(`
image: {repository: example.com/evictd, tag: test, pullPolicy: Never}
podMonitor: {enabled: true}
prometheusRule: {enabled: true}
dashboard: {enabled: true}
settings:
  evictionHard: {%s, memory.available: 0%%, imagefs.available: 0%%, nodefs.inodesFree: 0%%, imagefs.inodesFree: 0%%, pid.available: 0%%}
  evictionPressureTransitionPeriod: 0s
  reserveSize: 0
`, thresholds))
	f.create(hogPod("glutton", "--memory 256Mi"))
	notes := f.helmRollout("install", chartDir, "--values="+chartValues)
	agenttest.WantText(t, notes, "dry run", "evictd cluster history", "--reset-then-reuse-values --set dryRun=false")

	nodetest.Eventually(t, func() error {
		if history := f.Node.Run(node.Cmd("evictd", "cluster", "history", "--kubeconfig="+daemons.AdminKubeconfig)); !strings.Contains(history, "glutton") {
			return fmt.Errorf("the dry run has not reported the hog: %s", history)
		}
		return nil
	})
	f.wantUntouched("glutton")
	f.awaitMode("dry-run")
	nodetest.Check(t, f.standsAs("")())

	token := f.Kubeconfig(chartNamespace, chartName, "--bound-object-kind=Node", "--bound-object-name="+daemons.NodeName)
	nodetest.Eventually(t, func() error {
		_, err := f.TryKubectl("--kubeconfig", token, "label", "--dry-run=server", "node", daemons.NodeName, "a=b")
		if denial := fmt.Sprint(err); !strings.Contains(denial, "may not change labels") {
			return fmt.Errorf("the policy does not confine the release's account: the error is %s", denial)
		}
		return nil
	})
}

func upgradeEnforces(t *testing.T, f *fixture) {
	prometheus := scrapeAsThePodMonitorSays(t, f)
	f.helmRollout("upgrade", chartDir, "--reset-then-reuse-values", "--set=dryRun=false")
	f.awaitEvent("glutton", "Evicted", "low on resource: memory")
	f.awaitKept("glutton", "low on resource: memory")
	f.awaitMode("enforcing")
	f.pressDisk()
	f.awaitStanding(diskPressure)
	wantAlertsToSeeTheAgent(t, prometheus)
}

func dryRunLiftsTheTaints(t *testing.T, f *fixture) {
	f.helmRollout("upgrade", chartDir, "--reset-then-reuse-values", "--set=dryRun=true")
	nodetest.Check(t, f.standsAs("")())
}

func uninstallLeavesNothing(t *testing.T, f *fixture) {
	f.helmRollout("rollback")
	f.awaitStanding(diskPressure)
	f.Kubectl("taint", "node", daemons.NodeName, foreignTaint)
	// No agent runs there, so this holds even if the real one is quicker than Helm.
	f.Apply(`{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "lost"}, "spec": {"taints": [{"key": "evictd/drain", "effect": "NoSchedule"}]},
		"status": {"conditions": [{"type": "EvictdDiskPressure", "status": "True"}]}}`)

	f.helm("uninstall", chartRelease, "--namespace="+chartNamespace)
	wantNoTrace(t, f)
	if lost := f.Kubectl("get", "node", "lost", "--output=jsonpath={.spec}{.status}"); strings.Contains(strings.ToLower(lost), "evictd") {
		t.Errorf("the node without an agent has %s", lost)
	}
	f.awaitReleaseGone(chartRelease)
	f.Kubectl("delete", "node", "lost")
	f.relieveDisk()
}

func (f *fixture) awaitReleaseGone(release string) {
	f.t.Helper()
	nodetest.Eventually(f.t, func() error {
		left := f.Kubectl("get", chartKinds, "--all-namespaces", "--selector=app.kubernetes.io/instance="+release, "--output=name") +
			f.Kubectl("get", "secrets", "--all-namespaces", "--selector=owner=helm,name="+release, "--output=name")
		if left != "" {
			return fmt.Errorf("these are left: %s", left)
		}
		return nil
	})
}

// chartAdoptsTheKustomization gives the release an image that is not there, for the next step.
func chartAdoptsTheKustomization(t *testing.T, f *fixture) {
	f.Kubectl("apply", "--kustomize", overlayDir)
	get := func(path string) string {
		return f.Kubectl("get", "--namespace=evictd", "daemonset/evictd", "--output=jsonpath={"+path+"}")
	}
	before := get(".metadata.uid")
	f.helm("install", "evictd", chartDir, "--namespace=evictd", "--take-ownership", "--server-side=false",
		"--set=dryRun=false,image.tag=absent,image.pullPolicy=Never,cleanup.deadlineSeconds=1")
	if after, settings := get(".metadata.uid"), get(".spec.template.spec.volumes[0].configMap.name"); after != before || settings != "evictd-config" {
		t.Errorf("the DaemonSet was %s, and is %s with the settings %s", before, after, settings)
	}
	// A field that kubectl has set, over which a server-side apply would conflict.
	f.helm("upgrade", "evictd", chartDir, "--namespace=evictd", "--reset-then-reuse-values", "--set=resources.requests.cpu=60m")
	agenttest.WantText(t, get(".spec.template.spec.containers[0].resources"), "60m")
}

func stuckCleanupBlocksNothing(t *testing.T, f *fixture) {
	if _, err := f.tryHelm("uninstall", "evictd", "--namespace=evictd"); err == nil || !strings.Contains(err.Error(), "evictd-cleanup") {
		t.Errorf("got %v, want Helm to name the Job that failed", err)
	}
	f.awaitReleaseGone("evictd")
}
