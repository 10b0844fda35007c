// Package hardening drives the real evictd binary with hostile files, reused PIDs and crashes.
package hardening

import (
	"fmt"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

const owner, otherUser = 1000, 1001

// secondAgent shares the run directory, and nothing else, with an agent that has the defaults.
var secondAgent = node.Cmd("evictd", "--state-dir=/var/lib/second", "--socket=/run/second.sock", "--listen=")

func TestMain(m *testing.M) { nodetest.Main(m, node.Agent) }

func startSecondAgent(t *testing.T, n *nodetest.Node) *nodetest.Process {
	t.Helper()
	process := n.Start(secondAgent)
	nodetest.Eventually(t, func() error {
		_, err := n.Node.Run(node.Cmd("evictd", "status", "--socket=/run/second.sock"))
		return err
	})
	return process
}

func podCgroup(uid string) string { return "/evictd.slice/pod-" + uid + ".scope" }

func hasContent(n *nodetest.Node, path, want string) error {
	got, err := n.Node.ReadFile(path)
	if err == nil && strings.TrimSpace(got) != want {
		return fmt.Errorf("%s has %q, want %q", path, got, want)
	}
	return err
}
