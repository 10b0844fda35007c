package events

import (
	"strings"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func TestNextJobRunsSoonAfterACleanUpByHand(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	agent := agenttest.Start(t, n, "--eviction-hard=nodefs.available<100Mi",
		"--eviction-pressure-transition-period=1h", "--eviction-pressure-recovery-period=500ms")
	n.Run(node.Cmd("fallocate", "-l", "150M", "/var/lib/workspace"))
	agent.AwaitCondition("DiskPressure", "True")
	agenttest.WantExit(t, agent.Run("refused", "-- true"), 75, "DiskPressure")

	n.Run(node.Cmd("evictd", "drain"))
	said := n.Run(node.Cmd("evictd", "undrain"))
	if agenttest.WantText(t, said, "still refuses pods", "DiskPressure"); strings.Contains(said, "open") {
		t.Errorf("under pressure, undrain said %q", said)
	}
	agenttest.WantText(t, n.Run(node.Cmd("evictd", "undrain", "-o", "json")), `"closed": false`, `"refusing"`)

	n.Run(node.Cmd("rm", "/var/lib/workspace"))
	agent.AwaitCondition("DiskPressure", "False")
	agenttest.WantExit(t, agent.Run("next", "-- true"), 0)
	agenttest.WantText(t, n.Run(node.Cmd("evictd", "undrain")), "The node is open to new pods.")
}
