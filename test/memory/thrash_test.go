package memory

import (
	"errors"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// The reader's file is cache, so memory looks available all the while (https://github.com/rfjakob/earlyoom/issues/320).
func TestSettingsOfInitEndThrashingByEvictingTheHolder(t *testing.T) {
	// On cgroup v1, the kernel counts no hits of a limit that is also the one on memory and swap together.
	n := nodetest.New(t, node.Config{Memory: 320 * node.MiB, Swap: node.MiB})
	if n.Layout() == node.V1 {
		nodetest.Skip(t, "cgroup v1 alone reports no stalls")
	}
	n.WriteFile("/run/config.yaml", n.Run(node.Cmd("evictd", "init")))
	a := agenttest.Start(t, n, "--config=/run/config.yaml")
	holder := a.Hold("holder", "-- hog --memory 200Mi")
	reader := a.Run("reader", "-- hog --mapped --reread 128Mi")
	a.AwaitCondition("MemoryPressure", "True")

	agenttest.WantVictim(t, holder, "memory.stall")
	nodetest.Eventually(t, func() error {
		if stall := a.Status().Signal("memory.stall"); stall.Available == nil || stall.Thresholds[0].Met {
			return errors.New("the stall has not ended")
		}
		return nil
	})
	a.WantEvicted("holder")
	agenttest.WantUnharmed(t, reader)
	if kills := n.OOMKills(); kills > 0 {
		t.Errorf("the kernel killed %d processes", kills)
	}
}
