package events

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// awaitClearingIn waits until the status gives DiskPressure that long, less what a test may take.
func awaitClearingIn(t *testing.T, agent *agenttest.Agent, want time.Duration) {
	t.Helper()
	nodetest.Eventually(t, func() error {
		var status struct {
			Conditions []struct {
				Type     string
				ClearsAt time.Time
			}
		}
		agent.Decode("/v1/status", &status)
		for _, condition := range status.Conditions {
			if condition.Type == "DiskPressure" && time.Until(condition.ClearsAt).Round(time.Hour) == want {
				return nil
			}
		}
		return fmt.Errorf("the conditions are %v, want DiskPressure to clear in %s", status.Conditions, want)
	})
}

func TestNextJobRunsSoonAfterACleanUpByHand(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	n.WriteFile("/tmp/config.yaml", "evictionPressureRecoveryPeriod: 1h")
	agent := agenttest.Start(t, n, "--config=/tmp/config.yaml", "--eviction-hard=nodefs.available<40Mi", "--eviction-pressure-transition-period=5h")
	n.Run(node.Shell("fallocate -l 30M /var/lib/older && fallocate -l 160M /var/lib/newer"))
	agent.AwaitCondition("DiskPressure", "True")
	agenttest.WantExit(t, agent.Run("refused", "-- true"), 75, "DiskPressure")

	// Half a clean-up leaves less than twice the threshold.
	n.Run(node.Cmd("rm", "/var/lib/older"))
	awaitClearingIn(t, agent, 5*time.Hour)
	agenttest.WantExit(t, agent.Run("still-refused", "-- true"), 75, "DiskPressure")
	n.Run(node.Cmd("evictd", "drain"))
	said := n.Run(node.Cmd("evictd", "undrain"))
	if agenttest.WantText(t, said, "still refuses pods", "DiskPressure"); strings.Contains(said, "open") {
		t.Errorf("under pressure, undrain said %q", said)
	}
	agenttest.WantText(t, n.Run(node.Cmd("evictd", "undrain", "-o", "json")), `"closed": false`, `"refusing"`)

	n.Run(node.Cmd("rm", "/var/lib/newer"))
	awaitClearingIn(t, agent, time.Hour)
	n.WriteFile("/tmp/config.yaml", "evictionPressureRecoveryPeriod: 500ms")
	agent.Signal(syscall.SIGHUP)
	agent.AwaitCondition("DiskPressure", "False")
	agenttest.WantExit(t, agent.Run("next", "-- true"), 0)
	agenttest.WantText(t, n.Run(node.Cmd("evictd", "undrain")), "The node is open to new pods.")
}
