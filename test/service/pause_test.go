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
	old := agent.Run("old", job+"--memory-initial 120Mi --wait-file /run/cue").WaitOutput("ready")
	// It takes no initial amount, since such a burst may be paused before it is ready.
	young := agent.Run("young", job+"--exit").WaitOutput("ready")
	scope := "/sys/fs/cgroup/evictd.slice/pod-" + agent.PodUID("young") + ".scope/"
	awaitYoung := func(least int64, files ...string) {
		t.Helper()
		nodetest.Eventually(t, func() error {
			var total int64
			for _, file := range files {
				bytes, _ := strconv.ParseInt(strings.TrimSpace(n.ReadFile(scope+file)), 10, 64)
				total += bytes
			}
			if total < least {
				return fmt.Errorf("the younger job has %d bytes in %v", total, files)
			}
			return nil
		})
	}
	awaitYoung(90*node.MiB, "memory.current", "memory.swap.current")
	n.WriteFile("/run/cue", "")
	old.WaitOutput("holding")
	awaitYoung(64*node.MiB, "memory.swap.current")
	old.Signal(syscall.SIGTERM)
	agenttest.WantExit(t, young, 0)
	agent.WantEvicted()
}
