//go:build daemons

package cluster

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// restartAPIServer also restarts its clients, whose watches back off for up to a minute after outages.
func (f *fixture) restartAPIServer() {
	f.APIServer.Restart()
	f.ControllerManager.Restart()
	f.Scheduler.Restart()
	f.Kubelet.Restart()
}

func (f *fixture) awaitConnected(want bool) {
	f.t.Helper()
	nodetest.Eventually(f.t, func() error {
		for _, source := range f.agent.Status().Sources {
			if source.Name == "runtime/kubernetes" && (source.Error == "") == want {
				return nil
			}
		}
		return fmt.Errorf("want connected to be %v: %+v", want, f.agent.Status().Sources)
	})
}

// awaitKilledAgain waits until the kubelet has restarted a pod's container, and that run has ended too.
func (f *fixture) awaitKilledAgain(pod string) {
	f.t.Helper()
	nodetest.Eventually(f.t, func() error {
		for _, c := range f.containersOf(pod) {
			if c.GetMetadata().GetAttempt() > 0 && f.Containerd.Status(c.GetId()).GetFinishedAt() > 0 && f.running(pod) == 0 {
				return nil
			}
		}
		return errors.New("no later run of the container has been killed")
	})
}

// awaitNothingUnderway waits until the agent is done with each victim.
func (f *fixture) awaitNothingUnderway() {
	f.t.Helper()
	nodetest.Eventually(f.t, func() error {
		if stored := f.Node.Run(node.Shell("cat /run/evictd/*/checkpoint.json")); strings.Contains(stored, "underway") {
			return fmt.Errorf("the agent is not done with %s", stored)
		}
		return nil
	})
}

// The agent that kills the pod is not the one that deletes it, and by then the name is another pod's.
func growthIsStoppedWithoutAPIServer(_ *testing.T, f *fixture) {
	flags := "--eviction-hard=" + f.podMemoryThreshold(128*node.MiB)
	a := f.startAgent(flags)
	const growing = "--memory 200Mi --memory-rate 100Mi" + onCue
	f.launch(hogPod("hog", growing), hogPod("reused", growing), hogPod("quiet", "", requestingMemory("32Mi")))
	a.AwaitPods("hog", "quiet", "reused")
	f.APIServer.Kill()
	f.awaitConnected(false)
	f.giveCue()
	f.awaitEvicted("hog", "reused")
	f.awaitKilledAgain("hog")
	a.Signal(syscall.SIGKILL)
	a.Wait()

	f.restartAPIServer()
	f.Kubectl("delete", "pod", "reused", "--force", "--grace-period=0")
	f.launch(hogPod("reused", ""))
	// No threshold is left, so only the earlier verdict can delete the pod.
	a = f.startAgent()
	f.awaitGone("hog")
	f.awaitNothingUnderway()
	a.AwaitPods("quiet", "reused")
	f.wantUntouched("quiet", "reused")
}

// An API server that has restarted knows no version from before, so the agent must list again.
func watchSurvivesRestartAndExpiry(t *testing.T, f *fixture) {
	f.launch(hogPod("ending", ""))
	a := f.startAgent("--eviction-hard=" + f.diskThreshold(48*node.MiB))
	a.AwaitPods("ending")
	f.pressDisk()
	f.awaitStanding(underDiskPressure)
	a.Signal(syscall.SIGSTOP)
	defer a.Signal(syscall.SIGCONT)
	f.APIServer.Kill()
	f.restartAPIServer()
	f.Kubectl("delete", "pod", "ending", "--wait=false")
	f.launch(hogPod("missed", "", pastScheduler))
	before := len(f.Requests(agentNamespace, agentAccount))
	a.Signal(syscall.SIGCONT)

	a.AwaitPods("missed")
	f.awaitConnected(true)
	if requests := f.Requests(agentNamespace, agentAccount)[before:]; !slices.ContainsFunc(requests, func(r daemons.Request) bool {
		return r.Verb == "list" && r.Resource == "pods"
	}) {
		t.Errorf("the version did not expire: %+v", requests)
	}
	f.create(hogPod("arrival", "", pastScheduler))
	f.awaitEvent("arrival", "Evicted", "DiskPressure")
	f.wantUntouched("missed")
}

// A token that is bound to the Node would go with it, so the agent acts as the user that systemd's would be.
func recreatedNodeIsTaintedAgain(_ *testing.T, f *fixture) {
	const kubeconfig = "/run/kubernetes/as-node.conf"
	f.Node.WriteFile(kubeconfig, strings.Replace(f.Node.ReadFile(daemons.AdminKubeconfig), `"client-key"`,
		`"as": "evictd:node:`+daemons.NodeName+`", "as-groups": ["evictd:nodes"], "client-key"`, 1))
	f.startAgent("--kubeconfig="+kubeconfig, "--eviction-hard="+f.diskThreshold(48*node.MiB))
	f.pressDisk()
	f.awaitStanding(underDiskPressure)
	f.Kubectl("delete", "node", daemons.NodeName)
	f.Kubelet.Restart()
	f.Kubectl("wait", "node/"+daemons.NodeName, "--for=create")
	f.bindToken()
	f.awaitStanding(underDiskPressure)
}
