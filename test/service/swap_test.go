//go:build guest

package service

import (
	"fmt"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func useSwap(t *testing.T) {
	t.Helper()
	run(t, "udevadm", "wait", swapDisk)
	run(t, "mkswap", swapDisk)
	run(t, "swapon", swapDisk)
	t.Cleanup(func() { run(t, "swapoff", swapDisk) })
}

func TestSwappedPodGoesFirstWhenSwapCounts(t *testing.T) {
	useSwap(t)
	// The pods leave about 230Mi of memory, or 300Mi with swap. Either would cover the shortfall.
	for victim, flags := range map[string][]string{
		"swapped":  {"--count-swap", "--eviction-hard", "memory.available<340Mi"},
		"resident": {"--eviction-hard", "memory.available<270Mi"},
	} {
		t.Run(victim, func(t *testing.T) {
			n := nodetest.New(t, node.Config{Memory: 384 * node.MiB, Swap: 192 * node.MiB})
			// With a threshold, the first agent would pass on the growth of the set-up, which the next would wait out.
			agent := agenttest.Start(t, n, "--eviction-hard=")
			agent.Run("swapped", "-- hog --memory 160Mi").WaitOutput("holding")
			cgroup := "/sys/fs/cgroup/evictd.slice/pod-" + agent.Status().Pods[0].UID + ".scope"
			n.Run(node.Shell("echo 40M >" + cgroup + "/memory.max"))
			agent.Run("resident", "-- hog --memory 80Mi").WaitOutput("holding")
			agent.Stop()

			agent = agenttest.Start(t, n, flags...)
			nodetest.Eventually(t, func() error {
				if status := agent.Status(); len(status.Pods) == 2 || status.Signal("memory.available").Thresholds[0].Met {
					return fmt.Errorf("still under pressure: %+v", status)
				}
				return nil
			})
			agent.WantEvicted(victim)
		})
	}
}
