package test

import (
	"fmt"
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
