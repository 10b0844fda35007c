//go:build guest

package service

import (
	"fmt"
	"strconv"
	"strings"
	"syscall"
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
	const job = "--wait --request memory=20Mi -- hog --memory 230Mi --memory-rate 40Mi "
	old := agent.Run("old", job+"--memory-initial 100Mi --wait-file /run/cue").WaitOutput("ready")
	young := agent.Run("young", job+"--exit --memory-initial 130Mi --wait-file /run/cue").WaitOutput("ready")
	swapped := "/sys/fs/cgroup/evictd.slice/pod-" + agent.PodUID("young") + ".scope/memory.swap.current"
	n.WriteFile("/run/cue", "")
	old.WaitOutput("holding")
	nodetest.Eventually(t, func() error {
		if bytes, _ := strconv.ParseInt(strings.TrimSpace(n.ReadFile(swapped)), 10, 64); bytes < 64*node.MiB {
			return fmt.Errorf("the paused job has %d bytes in swap", bytes)
		}
		return nil
	})
	old.Signal(syscall.SIGTERM)
	agenttest.WantExit(t, young, 0)
	agent.WantEvicted()
}
