//go:build daemons

package cluster

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

const (
	underMemoryPressure = "EvictdMemoryPressure=True evictd/memory-pressure:PreferNoSchedule"
	statusTaint         = "status-taint.cluster-autoscaler.kubernetes.io/evictd-"
	// halfTheDisk is met by takeMostOfTheDisk, which stays clear of the kubelet's thresholds.
	halfTheDisk = "--eviction-hard=nodefs.available<50%"
)

// TestSchedulingOnTwoNodes has the agent, with the shipped settings, beside the first of two kubelets.
func TestSchedulingOnTwoNodes(t *testing.T) {
	f := newFixture(t, node.Config{Memory: 2 * node.GiB, Disks: []node.Disk{{Size: node.GiB}}}, daemons.ClusterConfig{Kubelet: map[string]any{
		"evictionHard": map[string]string{"memory.available": "100Mi", "nodefs.available": "10%", "imagefs.available": "15%"},
	}})
	f.AddSecondNode()

	f.run("PodsRunJustAfterAnEviction", podsRunJustAfterAnEviction)
	f.run("NodeIsServedDuringASpikeAndOpensAfterIt", nodeIsServedDuringASpikeAndOpensAfterIt)
	f.run("DiskThatRestsAboveTheKubeletsThresholdIsUsed", diskThatRestsAboveTheKubeletsThresholdIsUsed)
	f.run("AutoscalerTaintsSteerTheScheduler", autoscalerTaintsSteerTheScheduler)
}

func (f *fixture) startShippedAgent(flags ...string) *agenttest.Agent {
	f.t.Helper()
	if f.agent != nil && f.agent.Running() {
		f.agent.Stop()
	}
	f.agent = agenttest.Start(f.t, f.Node, slices.Concat([]string{
		"--config=" + shippedDir + "/config.yaml", "--runtime=kubernetes", "--kubeconfig=" + f.kubeconfig,
		"--container-runtime-endpoint=unix://" + daemons.ContainerdSocket, "--keep-images=" + daemons.HogImage,
	}, flags)...)
	return f.agent
}

func (f *fixture) takeMostOfTheDisk() {
	space := f.Node.Space("/var/lib")
	f.Node.Run(node.Cmd("fallocate", "--length", strconv.FormatInt(space.Available-space.Capacity*2/5, 10), ballast))
}

// onFirstNode leaves the pod to the scheduler.
func onFirstNode(p *corev1.Pod) {
	p.Spec.NodeSelector = map[string]string{corev1.LabelHostname: daemons.NodeName}
}

func runningOnce(p *corev1.Pod) { p.Spec.RestartPolicy = corev1.RestartPolicyNever }

func toleratingTaint(key string) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.Spec.Tolerations = append(p.Spec.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule})
	}
}

// criticalDaemonSet has a toleration, as the shipped patch adds to a list.
func criticalDaemonSet(name string) map[string]any {
	spec := replicaSetOf(hogPod(name, "", asCritical, toleratingTaint(corev1.TaintNodeDiskPressure)), 1).Spec
	return map[string]any{
		"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": map[string]string{"name": name},
		"spec": map[string]any{"selector": spec.Selector, "template": spec.Template},
	}
}

// awaitField waits until a field in an object's status has the value.
func (f *fixture) awaitField(object, field, want string) {
	f.t.Helper()
	nodetest.Eventually(f.t, func() error {
		if got := f.Kubectl("get", object, "--output=jsonpath={.status."+field+"}"); got != want {
			return fmt.Errorf("%s has the %s %q, want %s", object, field, got, want)
		}
		return nil
	})
}

func (f *fixture) wantOnSecondNode(name string) {
	f.t.Helper()
	if on := f.WaitReady(name).Spec.NodeName; on != daemons.SecondNodeName {
		f.t.Errorf("pod %s was put on %s", name, on)
	}
}

func (f *fixture) wantNoRefusal(condition string) {
	f.t.Helper()
	if refusals, _ := f.agent.Metric(`evictd_admission_rejections_total{reason="` + condition + `"}`); refusals != 0 {
		f.t.Errorf("%v pods were refused", refusals)
	}
}

// The tenant keeps the node near its threshold, so that the transition period lasts until it is deleted.
func podsRunJustAfterAnEviction(t *testing.T, f *fixture) {
	a := f.startShippedAgent("--eviction-hard=" + f.podMemoryThreshold(256*node.MiB))
	f.launch(hogPod("tenant", "--memory-initial 196Mi", onFirstNode, requestingMemory("256Mi")), hogPod("hog", "--memory 128Mi --memory-rate 256Mi"+onCue, onFirstNode))
	f.giveCue()
	f.awaitEvent("hog", "Evicted", "memory")
	f.awaitStanding(underMemoryPressure)

	job := map[string]any{
		"apiVersion": "batch/v1", "kind": "Job", "metadata": map[string]string{"name": "job"},
		"spec": map[string]any{"backoffLimit": 0, "template": corev1.PodTemplateSpec{Spec: hogPod("job", "--exit", onFirstNode, runningOnce).Spec}},
	}
	f.create(job, hogPod("pinned", "", onFirstNode), hogPod("free", ""))
	defer f.Kubectl("delete", "job/job", "--wait=false")
	f.awaitField("job/job", "succeeded", "1")
	f.wantUntouched("pinned", "tenant")
	f.wantOnSecondNode("free")
	f.wantNoRefusal("MemoryPressure")
	nodetest.Check(t, f.standsAs(underMemoryPressure)())
	if evicted := a.Evicted(); len(evicted) != 1 {
		t.Errorf("evicted %v, want the hog alone", evicted)
	}
}

func nodeIsServedDuringASpikeAndOpensAfterIt(_ *testing.T, f *fixture) {
	f.startShippedAgent(halfTheDisk)
	f.takeMostOfTheDisk()
	f.awaitStanding(underDiskPressure)

	// The first is local-path-provisioner's helper pod. A kubelet would admit the second on this disk.
	cleanUp := []func(*corev1.Pod){pastScheduler, runningOnce, toleratingTaint(corev1.TaintNodeDiskPressure)}
	f.create(
		hogPod("helper", "--exit", append(cleanUp, asCritical)...), hogPod("plain-helper", "--exit", cleanUp...),
		criticalDaemonSet("patched"), criticalDaemonSet("unpatched"), hogPod("waiting", "", onFirstNode),
	)
	f.Kubectl("patch", "daemonset/patched", "--type=json", "--patch-file="+shippedDir+"/tolerations.patch.json")
	f.awaitField("pod/helper", "phase", "Succeeded")
	f.awaitField("pod/plain-helper", "phase", "Succeeded")
	f.awaitField("daemonset/patched", "numberReady", "2")
	f.awaitField("daemonset/unpatched", "desiredNumberScheduled", "1")
	f.awaitPod("waiting", "kept off", unschedulable)

	// The transition period is ten times as long as the test waits.
	f.relieveDisk()
	f.awaitStanding("")
	f.awaitField("daemonset/unpatched", "numberReady", "2")
	f.wantUntouched("waiting")
	f.wantNoRefusal("DiskPressure")
}

func diskThatRestsAboveTheKubeletsThresholdIsUsed(_ *testing.T, f *fixture) {
	f.startShippedAgent(halfTheDisk, "--eviction-pressure-transition-period=1s")
	f.takeMostOfTheDisk()
	f.awaitStanding("EvictdDiskPressure=True evictd/disk-pressure:PreferNoSchedule")
	f.create(criticalDaemonSet("unpatched"), hogPod("pinned", "", onFirstNode))
	f.awaitField("daemonset/unpatched", "numberReady", "2")
	f.wantUntouched("pinned")
	f.wantNoRefusal("DiskPressure")
}

// No autoscaler runs here. This shows that the policy allows the keys, and that the scheduler heeds them.
func autoscalerTaintsSteerTheScheduler(_ *testing.T, f *fixture) {
	f.startShippedAgent(halfTheDisk)
	f.takeMostOfTheDisk()
	f.awaitStanding(underDiskPressure)
	f.startShippedAgent(halfTheDisk, "--autoscaler-taints")
	f.awaitStanding("EvictdDiskPressure=True " + statusTaint + "disk-pressure:NoSchedule")
	f.create(hogPod("free", ""), hogPod("waiting", "", onFirstNode), hogPod("tolerant", "", onFirstNode, toleratingTaint(statusTaint+"disk-pressure")))
	f.wantOnSecondNode("free")
	f.awaitPod("waiting", "kept off", unschedulable)
	f.wantUntouched("tolerant")
	f.Kubectl("delete", "pod/waiting")

	f.startShippedAgent(halfTheDisk, "--autoscaler-taints", "--eviction-soft=memory.available<1Ti,pid.available<1000000000",
		"--eviction-soft-grace-period=memory.available=1h,pid.available=1h")
	f.Node.Run(node.Cmd("evictd", "drain"))
	f.awaitStanding("EvictdDiskPressure=True EvictdMemoryPressure=True EvictdPIDPressure=True " + statusTaint + "disk-pressure:NoSchedule " +
		statusTaint + "drain:NoSchedule " + statusTaint + "memory-pressure:PreferNoSchedule " + statusTaint + "pid-pressure:NoSchedule")
	f.agent.Stop()
	f.Node.Run(node.Cmd("evictd", "untaint", "--kubeconfig="+f.kubeconfig))
	f.awaitStanding("")
}
