//go:build daemons

package cluster

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

const underDiskPressure = "EvictdDiskPressure=True evictd/disk-pressure:NoSchedule"

func unschedulable(p corev1.Pod) bool {
	return strings.Contains(conditionOf(p, corev1.PodScheduled).Message, "untolerated taint")
}

// With containerd stopped, no collection can end before the taint is out.
func schedulerIsSteeredOffAndBack(t *testing.T, f *fixture) {
	flags := []string{"--eviction-hard=" + f.diskThreshold(48*node.MiB), "--minimum-image-ttl-duration=0s"}
	f.startAgent(flags...)
	f.Containerd.Pause()
	defer f.Containerd.Resume()
	f.pressDisk()
	f.awaitStanding(underDiskPressure)
	f.Containerd.Resume()
	f.awaitEvent(daemons.NodeName, "NodeHasDiskPressure", "Node node status is now: NodeHasDiskPressure")
	f.create(hogPod("late", ""))
	f.awaitPod("late", "kept off", unschedulable)

	// A restart writes only the agent's own status, and so cannot have opened the node.
	pressure := func() string {
		return f.Kubectl("get", "node", daemons.NodeName, `--output=jsonpath={.status.conditions[?(@.type=="EvictdDiskPressure")]}`)
	}
	before, raised := len(f.Requests(agentNamespace, agentAccount)), pressure()
	f.startAgent(flags...)
	nodetest.Throughout(t, time.Second, f.standsAs(underDiskPressure))
	for _, request := range f.Requests(agentNamespace, agentAccount)[before:] {
		if request.Verb == "patch" && request.Resource == "nodes" {
			t.Errorf("a restart asked for %+v", request)
		}
	}
	if now := pressure(); now != raised {
		t.Errorf("a restart rewrote the condition from %s to %s", raised, now)
	}

	f.relieveDisk()
	f.awaitStanding("")
	f.WaitReady("late")
	f.awaitEvent(daemons.NodeName, "NodeHasNoDiskPressure", "")
}

func memoryTaintOnlyPrefers(_ *testing.T, f *fixture) {
	const alwaysMet = "--eviction-soft=memory.available<1Ti"
	const neverTripped = "--eviction-soft-grace-period=memory.available=1h,pid.available=1h"
	f.startAgent(alwaysMet, neverTripped)
	f.awaitStanding("EvictdMemoryPressure=True evictd/memory-pressure:PreferNoSchedule")
	f.launch(hogPod("within-grace", ""))
	f.wantUntouched("within-grace")

	f.startAgent(alwaysMet+",pid.available<1000000000", neverTripped, "--memory-taint-effect=NoSchedule")
	f.awaitStanding("EvictdMemoryPressure=True EvictdPIDPressure=True evictd/memory-pressure:NoSchedule evictd/pid-pressure:NoSchedule")
	f.startAgent()
	f.awaitStanding("")
}

// Each write of the rival takes the agent's taint off, so that the agent writes while the rival does.
func taintsOfOthersSurviveConflicts(t *testing.T, f *fixture) {
	f.startAgent("--eviction-hard=" + f.diskThreshold(48*node.MiB))
	f.pressDisk()
	f.awaitStanding(underDiskPressure)
	proxy := f.Node.Start(f.Command("proxy", "--port=8001")).WaitOutput("Starting to serve")
	defer proxy.Signal(syscall.SIGKILL)
	patch := func(kind, body string) error {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPatch, "http://localhost/api/v1/nodes/"+daemons.NodeName, strings.NewReader(body))
		nodetest.Check(t, err)
		request.Header.Set("Content-Type", "application/"+kind+"-patch+json")
		response, err := f.Node.HTTPClient("tcp", "127.0.0.1:8001").Do(request)
		nodetest.Check(t, err)
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return errors.New(response.Status)
		}
		return nil
	}

	before := len(f.Requests(agentNamespace, agentAccount))
	nodetest.Eventually(t, func() error {
		nodetest.Check(t, patch("merge", `{"spec": {"taints": [{"key": "rival/0", "effect": "NoSchedule"}]}}`))
		want := []string{"rival/0:NoSchedule"}
		for i := 1; i < 10; i++ {
			nodetest.Check(t, patch("json", fmt.Sprintf(`[{"op": "add", "path": "/spec/taints/-", "value": {"key": "rival/%d", "effect": "NoSchedule"}}]`, i)))
			want = append(want, fmt.Sprintf("rival/%d:NoSchedule", i))
		}
		f.awaitStanding(underDiskPressure + " " + strings.Join(want, " "))
		if !slices.ContainsFunc(f.Requests(agentNamespace, agentAccount)[before:], func(r daemons.Request) bool { return r.Code == http.StatusConflict }) {
			return errors.New("the agent has not lost a race")
		}
		return nil
	})

	f.Kubectl("patch", "node", daemons.NodeName, "--type=merge", "--patch", `{"spec": {"taints": null}}`)
	f.Kubectl("patch", "node", daemons.NodeName, "--subresource=status", "--patch", `{"status": {"conditions": [{"type": "EvictdDiskPressure", "$patch": "delete"}]}}`)
	f.awaitStanding(underDiskPressure)
}

func arrivalsAreRefusedAndRunningPodsAreNot(t *testing.T, f *fixture) {
	flags := "--eviction-hard=" + f.diskThreshold(48*node.MiB)
	f.startAgent(flags)
	f.launch(hogPod("before", ""))
	f.agent.Stop()
	f.pressDisk()
	f.launch(hogPod("meanwhile", ""))
	a := f.startAgent(flags)
	f.awaitStanding(underDiskPressure)

	tolerating := func(p *corev1.Pod) { p.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}} }
	f.create(hogPod("bound", "--ignore-term", pastScheduler, withFinalizer), hogPod("tolerant", "", tolerating), hogPod("critical", "", pastScheduler, asCritical))
	refused := f.awaitPod("bound", "ended", hasEnded)
	if message := disruptionOf(refused).Message; message != "Pod was rejected: The node had condition: [DiskPressure]. " || refused.DeletionTimestamp == nil {
		t.Errorf("want the pod deleted as rejected: %s", f.encode(refused))
	}
	f.awaitEvent("bound", "Evicted", "The node had condition: [DiskPressure]. ")
	f.awaitEvent("tolerant", "Evicted", "The node had condition: [DiskPressure]. ")
	f.awaitGone("tolerant")
	f.wantUntouched("before", "meanwhile", "critical")
	if refusals, _ := a.Metric(`evictd_admission_rejections_total{reason="DiskPressure"}`); refusals != 2 {
		t.Errorf("counted %v refusals, want 2", refusals)
	}
}

func rejectionsBackOffPerOwner(t *testing.T, f *fixture) {
	f.startAgent("--eviction-hard=" + f.diskThreshold(48*node.MiB))
	f.pressDisk()
	f.awaitStanding(underDiskPressure)
	before := len(f.Requests(agentNamespace, agentAccount))
	f.create(replicaSetOf(hogPod("loop", "", pastScheduler), 1))
	nodetest.Eventually(t, func() error {
		if events := f.events("Evicted"); len(events) != 1 || events[0].Count < 3 {
			return fmt.Errorf("want one event that counts three: %s", f.encode(events))
		}
		return nil
	})
	deletions := slices.DeleteFunc(f.Requests(agentNamespace, agentAccount)[before:], func(r daemons.Request) bool { return r.Verb != "delete" })
	if len(deletions) < 2 || deletions[1].Received.Sub(deletions[0].Received) < 4*time.Second {
		t.Errorf("want a pause after the first deletion: %+v", deletions)
	}

	f.relieveDisk()
	var admitted string
	nodetest.Eventually(t, func() error {
		pods := f.pods()
		if len(pods) != 1 || disruptionOf(pods[0]).Reason != "" || pods[0].Status.Phase != corev1.PodRunning {
			return fmt.Errorf("want a replacement that runs: %s", f.encode(pods))
		}
		admitted = pods[0].Name
		return nil
	})
	f.wantUntouched(admitted)
}

// This is scaled down from 250 pods and a million files. It counts walks, not time.
func idleNodeWalksNothingAndAsksNothing(t *testing.T, f *fixture) {
	const pods, filesEach = 10, 2000
	// None on inodes: making the files is a decline that would rightly have the pods measured.
	a := f.startAgent("--eviction-hard=memory.available<10Mi,nodefs.available<1Mi")
	f.create(replicaSetOf(hogPod("idle", fmt.Sprintf("--dir /scratch --inodes-initial %d", filesEach)), pods))
	f.Kubectl("wait", "replicaset/idle", fmt.Sprintf("--for=jsonpath={.status.readyReplicas}=%d", pods), "--timeout=2m")

	before := len(f.Requests(agentNamespace, agentAccount))
	nodetest.Throughout(t, 3*time.Second, func() error {
		if requests := f.Requests(agentNamespace, agentAccount)[before:]; len(requests) > 0 {
			return fmt.Errorf("an idle agent asked for %+v", requests)
		}
		return nil
	})
	if walks, present := a.Metric("evictd_disk_walks_total"); walks != 0 || !present {
		t.Errorf("%v directories were walked", walks)
	}
	if listed := len(a.Status().Pods); listed != pods {
		t.Errorf("the agent knows %d pods, want %d", listed, pods)
	}
}

func drainTaintsTheNode(_ *testing.T, f *fixture) {
	f.startAgent()
	f.Node.Run(node.Cmd("evictd", "drain"))
	f.awaitStanding("evictd/drain:NoSchedule")
	f.Node.Run(node.Cmd("evictd", "undrain"))
	f.awaitStanding("")
}
