// Package judgement tests, through the real binary and on local pods, that an eviction is made
// when it helps and only then.
package judgement

import (
	"fmt"
	"testing"

	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// cue is the file that hogs wait for.
const cue = "/run/cue"

func TestMain(m *testing.M) { nodetest.Main(m, node.Agent) }

func ended(process *nodetest.Process) func() error {
	return func() error {
		if process.Running() {
			return fmt.Errorf("%v still runs", process)
		}
		return nil
	}
}

func wantNoOOMKill(t *testing.T, n *nodetest.Node) {
	t.Helper()
	if kills := n.OOMKills(); kills != 0 {
		t.Errorf("the kernel killed %d processes", kills)
	}
}
