package test

import (
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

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
	agent := agenttest.Start(t, n, "--eviction-hard=memory.available<64Mi", "--eviction-soft=memory.available<128Mi", "--eviction-soft-grace-period=memory.available=1h")
	agent.Run("leaker", "-- hog --memory 400Mi --memory-rate 4Mi")
	nodetest.Eventually(t, func() error {
		// About 430 MiB are left above the threshold.
		if left, _ := agent.Metric(`evictd_threshold_forecast_seconds{kind="hard",signal="memory.available"}`); left < 60 || left > 140 {
			return errors.New("the forecast is not about 100 s")
		}
		return nil
	})
	nodetest.Eventually(t, func() error {
		if text := n.Run(node.Shell("COLUMNS=200 evictd status")); !regexp.MustCompile(`-[\d.]+Mi/s now, soft in \d\w+, hard in \d`).MatchString(text) {
			return errors.New("no trend with two forecasts in " + text)
		}
		return nil
	})
	for line := range strings.Lines(n.Run(node.Shell("COLUMNS=40 evictd status"))) {
		if utf8.RuneCountInString(line) > len("\n")+40 {
			t.Errorf("%q is wider than the terminal", line)
		}
	}
	if _, present := agent.Metric(`evictd_threshold_forecast_seconds{kind="hard",signal="nodefs.inodesFree"}`); present {
		t.Error("a signal that stands still has a forecast")
	}
}
