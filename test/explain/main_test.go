// Package explain tests status, top and explain through the real binary.
package explain

import (
	"strings"
	"testing"

	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

const halfDisk = "--eviction-hard=nodefs.available<120Mi"

func TestMain(m *testing.M) { nodetest.Main(m, node.Agent) }

// squeezed makes one space of each run of them, and of line ends.
func squeezed(text string) string { return strings.Join(strings.Fields(text), " ") }

func evictd(n *nodetest.Node, uid int, args ...string) string {
	return squeezed(n.Run(node.Cmd(append([]string{"evictd"}, args...)...).As(uid)))
}

func wantNone(t *testing.T, output string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if strings.Contains(output, text) {
			t.Errorf("%q is in:\n%s", text, output)
		}
	}
}
