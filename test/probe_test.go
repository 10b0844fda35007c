package test

import (
	"strings"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func TestWhatTheAgentLacksIsNamedWhereUsersLook(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	const dropped = "--bounding-set=-dac_read_search"
	a := agenttest.StartAs(t, n, "setpriv", dropped, "evictd")

	a.WaitOutput("feature=open_by_handle_at")
	for _, command := range []node.Command{node.Cmd("evictd", "status"), node.Cmd("setpriv", dropped, "evictd", "check")} {
		agenttest.WantText(t, strings.Join(strings.Fields(n.Run(command)), " "),
			"note: cannot use open_by_handle_at, as the process lacks CAP_DAC_READ_SEARCH. Without it, a pod is not charged")
	}
	// A node has these controllers whatever its layout.
	for _, gap := range a.Status().Missing {
		if strings.Contains(gap.Feature, "controller") {
			t.Errorf("it misses %+v", gap)
		}
	}
	if output := n.Run(node.Cmd("evictd", "check").As(1000)); strings.Contains(output, "CAP_") {
		t.Errorf("a user is told of their own capabilities:\n%s", output)
	}
}
