package test

import (
	"errors"
	"os"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func TestKernelWakesTheAgentOnCgroupV1UnlessToldNotTo(t *testing.T) {
	_, err := os.Stat("/sys/fs/cgroup/memory")
	for flag, wakes := range map[string]bool{"--kernel-memcg-notification": err == nil, "--kernel-memcg-notification=false": false} {
		n := nodetest.New(t, node.Config{})
		agent := agenttest.Start(t, n, "--eviction-hard", "memory.available<256Mi", "--dry-run", flag)
		agent.Hold("hog", "-- hog --memory 300Mi --memory-rate 512Mi")
		agent.AwaitCondition("MemoryPressure", "True")
		nodetest.Eventually(t, func() error {
			if count, _ := agent.Metric("evictd_memory_wakeups_total"); count > 0 != wakes {
				return errors.New(flag + ": the count of wake-ups is wrong")
			}
			return nil
		})
	}
}

func TestForecastOfALeak(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	agent := agenttest.Start(t, n, "--eviction-hard", "memory.available<64Mi")
	agent.Run("leaker", "-- hog --memory 400Mi --memory-rate 4Mi")
	nodetest.Eventually(t, func() error {
		// About 430 MiB are left above the threshold.
		if left, _ := agent.Metric(`evictd_threshold_forecast_seconds{kind="hard",signal="memory.available"}`); left < 60 || left > 140 {
			return errors.New("the forecast is not about 100 s")
		}
		return nil
	})
	if _, present := agent.Metric(`evictd_threshold_forecast_seconds{kind="hard",signal="nodefs.inodesFree"}`); present {
		t.Error("a signal that stands still has a forecast")
	}
}
