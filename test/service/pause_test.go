//go:build guest

package service

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// The two jobs do not fit in memory together, so without swap one would be evicted.
func TestPausedJobMakesRoomInSwap(t *testing.T) {
	useSwap(t)
	n := nodetest.New(t, node.Config{Memory: 384 * node.MiB, Swap: 192 * node.MiB})
	agent := agenttest.Start(t, n, "--eviction-hard", "memory.available<40Mi")
	const job = "--wait --request memory=20Mi -- hog --exit --memory 230Mi --memory-rate 40Mi --wait-file /run/"
	old := agent.Run("old", job+"old").WaitOutput("ready")
	young := agent.Run("young", job+"young --memory-initial 130Mi").WaitOutput("ready")
	swapped := "/sys/fs/cgroup/evictd.slice/pod-" + agent.PodUID("young") + ".scope/memory.swap.current"
	n.WriteFile("/run/old", "")
	nodetest.Eventually(t, func() error {
		if held := *agent.Status().Pods[0].Memory; held < 100*node.MiB {
			return fmt.Errorf("the older job holds %d bytes", held)
		}
		return nil
	})
	n.WriteFile("/run/young", "")
	nodetest.Eventually(t, func() error {
		if bytes, _ := strconv.ParseInt(strings.TrimSpace(n.ReadFile(swapped)), 10, 64); bytes < 64*node.MiB {
			return fmt.Errorf("the paused job has %d bytes in swap", bytes)
		}
		return nil
	})
	agenttest.WantExit(t, old, 0)
	agenttest.WantExit(t, young, 0)
	agent.WantEvicted()
}
