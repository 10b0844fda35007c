//go:build daemons

package cluster

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

const pluginDir = "/run/plugins"

func TestFleet(t *testing.T) {
	f := newFixture(t, node.Config{}, daemons.ClusterConfig{Kubelet: map[string]any{"volumeStatsAggPeriod": "1s"}})
	f.Node.Run(node.Shell("mkdir " + pluginDir + "; ln -s " + node.BinDir + "/evictd " + pluginDir + "/kubectl-evictd"))
	manual, err := os.ReadFile("../../docs/cluster.md")
	nodetest.Check(t, err)
	_, role, _ := strings.Cut(string(manual), "```yaml\n")
	role, _, _ = strings.Cut(role, "```")
	f.Apply(role)
	f.Kubectl("create", "serviceaccount", "reader")
	f.Kubectl("create", "clusterrolebinding", "reader", "--clusterrole=evictd-reader", "--serviceaccount=default:reader")
	reader := caller{f, f.Kubeconfig("default", "reader")}

	f.run("DryRunIsSummedUp", reader.dryRunIsSummedUp)
	f.run("NodesAndCheckFollowTheAgent", reader.nodesAndCheckFollowTheAgent)
	// Last, as it deletes the Node.
	f.step("TenantLearnsWhyAfterTheNodeIsGone", tenantLearnsWhyAfterTheNodeIsGone)
}

// awaitMode waits until an agent has reported the mode, and its pod bears that out.
func (f *fixture) awaitMode(mode string) {
	f.t.Helper()
	nodetest.Eventually(f.t, func() error {
		var nodes []struct{ Mode, Why string }
		text := f.Node.Run(node.Cmd("evictd", "cluster", "nodes", "--kubeconfig="+daemons.AdminKubeconfig, "-o", "json"))
		if err := json.Unmarshal([]byte(text), &nodes); err != nil || !slices.Contains(nodes, struct{ Mode, Why string }{mode, ""}) {
			return fmt.Errorf("no node is %s: %s", mode, text)
		}
		return nil
	})
}

// caller runs "kubectl evictd" with a kubeconfig.
type caller struct {
	*fixture
	kubeconfig string
}

// run asks for one object at a time, so that every list has pages.
func (c caller) run(words string) (stdout, stderr string, status int) {
	c.t.Helper()
	command := c.Command(slices.Concat([]string{"evictd"}, strings.Fields(words), []string{"--chunk-size=1"})...)
	command.Env = []string{"KUBECONFIG=" + c.kubeconfig, "PATH=" + pluginDir + ":" + node.Path}
	p := c.Node.Start(command)
	status = p.Wait()
	return p.Stdout(), p.Stderr(), status
}

// await waits until a command has the status, and its output has each text.
func (c caller) await(words string, status int, texts ...string) (output string) {
	c.t.Helper()
	nodetest.Check(c.t, node.Within(2*node.Patience(), func() error {
		stdout, stderr, got := c.run(words)
		output = stdout + stderr
		if got != status || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(output, text) }) {
			return fmt.Errorf("%q exited with %d, want %d and %q:\n%s", words, got, status, texts, output)
		}
		return nil
	}))
	c.t.Logf("kubectl evictd %s\n%s", words, output)
	return output
}

// awaitInstead waits until a dry run's choices have these outcomes, by the pod's name.
func (c caller) awaitInstead(want string) {
	c.t.Helper()
	nodetest.Check(c.t, node.Within(2*node.Patience(), func() error {
		var entries []struct {
			Name    string
			Instead *struct{ Kind string }
		}
		stdout, stderr, _ := c.run("history -o json")
		if err := json.Unmarshal([]byte(stdout), &entries); err != nil {
			return fmt.Errorf("%w: %s", err, stderr)
		}
		got := map[string]string{}
		for _, e := range entries {
			if e.Instead != nil {
				got[e.Name] = e.Instead.Kind
			}
		}
		if fmt.Sprint(got) != want {
			return fmt.Errorf("the outcomes are %v, want %s: %s", got, want, stdout)
		}
		return nil
	}))
}

func (c caller) dryRunIsSummedUp(t *testing.T, f *fixture) {
	limited := func(p *corev1.Pod) {
		p.Spec.RestartPolicy = corev1.RestartPolicyNever
		p.Spec.Containers[0].Resources = corev1.ResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("1Mi")},
			Limits:   corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("96Mi")},
		}
	}
	f.launch(
		hogPod("leaker", "--memory-initial 64Mi --memory 128Mi"+onCue, limited),
		hogPod("writer", "--dir /scratch --disk 4Mi"+onCue, withScratchLimit("1Mi", "")))
	before := len(f.Requests(agentNamespace, agentAccount))
	flags := []string{"--dry-run", "--report-dry-run", "--event-retention=1h", "--eviction-hard=" + f.podMemoryThreshold(56*node.MiB)}
	f.startAgent(flags...)
	c.awaitInstead("map[leaker:nothing]")
	c.await("nodes", 0, "dry-run")
	f.awaitStanding("")

	// The kubelet must not see the writer's files before the agent has.
	f.Kubelet.Pause()
	f.giveCue()
	f.awaitEvent("writer", "DryRunWouldEvict", "left alone")
	f.Kubelet.Resume()
	const outcomes = "map[leaker:kernel-killed-it writer:kubelet-evicted-it]"
	c.awaitInstead(outcomes)
	f.awaitEvent("writer", "DryRunSawKubeletEviction", "")
	c.await("history", 0, "The dry run would have evicted 2.", "0 evicted and 0 refused by evictd, 1 evicted by the kubelet, 1 hit by the OOM killer")
	for _, request := range f.Requests(agentNamespace, agentAccount)[before:] {
		if !slices.Contains([]string{"get", "list", "watch"}, request.Verb) && request.Resource != "events" && request.Resource != "nodes/status" {
			t.Errorf("a dry run asked for %+v", request)
		}
	}
	var self corev1.Node
	if f.Get(&self, "node", daemons.NodeName); strings.Count(f.encode(self.Status.Conditions), `"type":"Evictd`) != 1 {
		t.Errorf("want the status alone: %s", f.encode(self.Status.Conditions))
	}

	// As if days had passed.
	f.agent.Stop()
	f.Kubectl("delete", "pods,events", "--all")
	c.awaitInstead("map[]")
	f.startAgent(flags...)
	c.awaitInstead(outcomes)
}

func daemonSetOf(p *corev1.Pod) *appsv1.DaemonSet {
	p.Spec.NodeSelector = map[string]string{"example.com/pool": "none"}
	return &appsv1.DaemonSet{
		TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "DaemonSet"}, ObjectMeta: metav1.ObjectMeta{Name: p.Name},
		Spec: appsv1.DaemonSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: p.Labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: p.Labels}, Spec: p.Spec},
		},
	}
}

func (c caller) nodesAndCheckFollowTheAgent(t *testing.T, f *fixture) {
	f.startAgent("--eviction-hard=" + f.diskThreshold(48*node.MiB))
	c.await("nodes", 0, "enforcing", "nodefs.available")
	c.await("check", 0, "1 enforcing", "No problem was found.")

	toleratingTheKubelet := func(p *corev1.Pod) {
		p.Spec.Tolerations = []corev1.Toleration{{Key: corev1.TaintNodeDiskPressure, Operator: corev1.TolerationOpExists}}
	}
	f.pressDisk()
	c.await("nodes", 0, "EvictdDiskPressure", "evictd/disk-pressure:NoSchedule")
	f.create(
		daemonSetOf(hogPod("listless", "", asCritical)), daemonSetOf(hogPod("listed", "", asCritical, toleratingTheKubelet)), daemonSetOf(hogPod("ordinary", "")),
		hogPod("cleaner", "", asCritical, toleratingTheKubelet), hogPod("bound", "", asCritical, toleratingTheKubelet, pastScheduler))
	f.awaitPod("cleaner", "unschedulable", unschedulable)
	patches := 0
	for line := range strings.Lines(c.await("check", 1, "DaemonSet default/listless", "DaemonSet default/listed", "Pod default/cleaner")) {
		if strings.HasPrefix(line, "  kubectl ") {
			command := f.Command()
			command.Args = node.Shell(line).Args
			f.Node.Run(command)
			patches++
		}
	}
	if patches != 3 {
		t.Errorf("%d patches were printed, want 3", patches)
	}
	c.await("check", 0, "No problem was found.")
	f.awaitPod("cleaner", "scheduled", func(p corev1.Pod) bool { return p.Spec.NodeName != "" })

	f.agent.Stop()
	f.Kubectl("delete", "validatingadmissionpolicybinding", "evictd")
	f.Kubectl("create", "configmap", "--namespace=kube-system", "cluster-autoscaler-status")
	c.await("check", 1, "no agent runs: the agent was stopped", "no agent will remove", "has no binding that denies")
	f.Kubectl("apply", "-f", shippedDir+"/policy.yaml")
	f.agent = agenttest.StartUnready(f.t, f.Node, f.agentFlags("--root-dir=/var/lib")...)
	c.await("check", 1, "cluster-autoscaler runs", "the agent is not ready: ", "/var/lib")
	f.Kubectl("delete", "configmap", "--namespace=kube-system", "cluster-autoscaler-status")

	f.agent.Stop()
	f.Node.Run(node.Cmd("evictd", "untaint", "--kubeconfig="+f.kubeconfig, daemons.NodeName))
	if conditions := f.Kubectl("get", "node", daemons.NodeName, "--output=jsonpath={.status.conditions}"); strings.Contains(conditions, "Evictd") {
		t.Errorf("untaint left %s", conditions)
	}
}

func tenantLearnsWhyAfterTheNodeIsGone(t *testing.T, f *fixture) {
	f.Kubectl("create", "namespace", "shop")
	f.Kubectl("create", "serviceaccount", "--namespace=shop", "tenant")
	f.Kubectl("create", "rolebinding", "--namespace=shop", "tenant", "--clusterrole=view", "--serviceaccount=shop:tenant")
	tenant := caller{f, f.Kubeconfig("shop", "tenant")}
	f.startAgent("--evicted-pods=keep", "--eviction-hard="+f.podMemoryThreshold(96*node.MiB))
	f.launch(hogPod("neighbour", "--memory-initial 16Mi", requestingMemory("32Mi")))
	f.create(hogPod("web", "--memory 128Mi", func(p *corev1.Pod) { p.Namespace, p.Spec.ServiceAccountName = "shop", "tenant" }))
	tenant.await("explain -n shop web", 0, "came back")
	agenttest.WantText(t, f.Node.Run(node.Cmd("evictd", "explain", "shop/web")), "neighbour")
	f.Node.Run(node.Cmd("evictd", "evict", "--force", "neighbour"))
	f.awaitEvent("neighbour", "Evicted", "by hand")
	f.awaitPod("neighbour", "ended", hasEnded)
	f.agent.Stop()
	f.Kubectl("delete", "events", "--all")
	caller{f, daemons.AdminKubeconfig}.await("explain neighbour", 0, "default/neighbour was evicted by evictd", "by hand", "is Failed")
	f.Kubectl("delete", "--namespace=shop", "pod/web")
	f.Kubectl("delete", "node", daemons.NodeName)

	seen := tenant.await("explain shop/web", 0, "shop/web was evicted by evictd on node "+daemons.NodeName, "low on resource: memory", "against a hard threshold") +
		tenant.await("history -n shop -o json", 0, `"name": "web"`) +
		f.Kubectl("--kubeconfig="+tenant.kubeconfig, "get", "events", "--namespace=shop", "--output=json")
	if strings.Contains(seen, "neighbour") || strings.Contains(seen, "logTail") {
		t.Errorf("the tenant sees too much: %s", seen)
	}
	tenant.await("explain default/neighbour", 1, "forbidden")
	tenant.await("history -A", 1, "forbidden")
	tenant.await("check -n shop", 1, "Incomplete: cannot check the agents", "Incomplete: cannot check the admission policy")
}
