package daemons

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// ToolsEnv names a copy of .cache/tools, for a run outside the module. Only bin and what its
// links lead to are needed, and only for the daemons that are started.
const ToolsEnv = "EVICTD_TEST_TOOLS"

// NewNode is nodetest.New with room for daemons: by default 1 GiB of memory, 4096 PIDs and
// 512 MiB on /var/lib. The tools, runc among them, are on its PATH.
func NewNode(t testing.TB, config node.Config) *nodetest.Node {
	t.Helper()
	config.Memory, config.PIDs = cmp.Or(config.Memory, node.GiB), cmp.Or(config.PIDs, 4096)
	if config.Disks == nil {
		config.Disks = []node.Disk{{Size: 512 * node.MiB}}
	}
	n := nodetest.New(t, config)
	equip(t, n)
	return n
}

// pathWith is the PATH variable on which a part's programs hide Debian's of the same name.
func pathWith(part string) string { return "PATH=" + node.ToolsDir + "/" + part + "/bin:" + node.Path }

// equip gives a node the tools, and skips the test unless the programs are among them. They are named from bin.
func equip(t testing.TB, n *nodetest.Node, programs ...string) {
	t.Helper()
	dir, err := toolsDir()
	nodetest.Check(t, err)
	for _, program := range append(programs, "runc") {
		if _, err := os.Stat(filepath.Join(dir, "bin", program)); err != nil {
			nodetest.Skip(t, fmt.Errorf("run test/tools first: %w", err))
		}
	}
	if n.Exists(node.ToolsDir) {
		return
	}
	nodetest.Check(t, n.Share(dir, node.ToolsDir))
	// As under systemd, which volumes with mount propagation rely on. The node's mounts have
	// been cut off from the host's, so they are shared with its containers alone.
	nodetest.Check(t, n.Mount("", "/", "", unix.MS_SHARED|unix.MS_REC, ""))
}

func toolsDir() (string, error) {
	if dir := os.Getenv(ToolsEnv); dir != "" {
		return filepath.Abs(dir)
	}
	start, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for dir := start; dir != "/"; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return filepath.Join(dir, ".cache/tools"), nil
		}
	}
	return "", fmt.Errorf("%s is not in the module, and %s is not set", start, ToolsEnv)
}
