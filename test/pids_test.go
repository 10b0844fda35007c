package test

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func TestForkStormIsEndedWhole(t *testing.T) {
	nodetest.EachLayout(t, func(t *testing.T, layout node.Layout) {
		n := nodetest.New(t, node.Config{PIDs: 400, Layout: layout})
		a := agenttest.Start(t, n, "--eviction-hard=pid.available<200")
		bystander := a.Hold("bystander", "-- hog --pids 5")
		before := n.PIDsUsed()
		storm := a.Run("storm", "-- hog --fork-storm --ignore-term")

		agenttest.WantVictim(t, storm, "pid.available")
		awaitTasks(t, n, before)
		a.AwaitPods("bystander")
		a.WantEvicted("storm")
		agenttest.WantUnharmed(t, bystander)
	})
}

func TestDaemoniserIsEndedWhole(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	a := agenttest.Start(t, n, "--eviction-hard=memory.available<256Mi")
	before := n.PIDsUsed()
	parent := a.Run("daemon", "-- hog --daemon --pids-initial 30 --pids 30 --wait-file /tmp/grow --memory 288Mi")
	agenttest.WantExit(t, parent, 0)
	parent.WaitOutput("ready")
	a.AwaitPods("daemon")
	scratch := a.Scratch("daemon")

	n.WriteFile("/tmp/grow", "")
	a.AwaitPods()
	a.WantEvicted("daemon")
	awaitTasks(t, n, before)
	nodetest.Eventually(t, func() error {
		if n.Exists(scratch) {
			return fmt.Errorf("%s remains", scratch)
		}
		return nil
	})
}

// Many kernels' cgroup.kill misses such a process. This kernel may have the fix, so a plain file covers it.
func TestProcessWhoseMainThreadHasExitedIsEnded(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	a := agenttest.Start(t, n, "--eviction-hard=memory.available<400Mi")
	victim := a.Run("headless", "-- hog --main-thread-exits --ignore-term --wait-file /tmp/grow --memory 128Mi").WaitOutput("ready")
	if n.Layout() == node.V2 {
		nodetest.Check(t, n.Override(podCgroup(n.CgroupRoot("memory"), a.PodUID("headless"))+"/cgroup.kill", ""))
	}
	n.WriteFile("/tmp/grow", "")

	agenttest.WantVictim(t, victim, "memory.available")
	a.AwaitPods()
	a.WantEvicted("headless")
}

func TestRunSeesItsPodOutWithNoPIDToSpare(t *testing.T) {
	n := nodetest.New(t, node.Config{PIDs: 200})
	a := agenttest.Start(t, n)
	var pods []*nodetest.Process
	for i := range 4 {
		pods = append(pods, a.Hold(fmt.Sprint("pod-", i), "-- hog"))
	}
	// It takes each PID that a pod gives back.
	n.Start(node.Cmd("hog", "--pids", "max", "--fork-storm")).WaitOutput("holding")

	for _, pod := range pods {
		pod.Signal(syscall.SIGTERM)
		agenttest.WantExit(t, pod, 0, "got SIGTERM")
	}
	a.AwaitPods()
}

// awaitTasks waits until the node is back to a number of tasks, give or take threads of the agent.
func awaitTasks(t *testing.T, n *nodetest.Node, count int64) {
	t.Helper()
	nodetest.Eventually(t, func() error {
		if used := n.PIDsUsed(); used > count+5 {
			return fmt.Errorf("the node has %d tasks, and had %d", used, count)
		}
		return nil
	})
}
