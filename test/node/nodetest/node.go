package nodetest

import (
	"errors"
	"fmt"
	"testing"

	"github.com/evictd/evictd/test/node"
)

// Node is a node that lasts as long as a test. The methods declared here end the test on an
// error. Those of the embedded node, which return it, suit a check passed to Eventually.
type Node struct {
	*node.Node
	t testing.TB
}

// New makes a node, or skips the test if this machine cannot. If the test fails, the output of
// the node's last processes is logged.
func New(t testing.TB, config node.Config) *Node {
	t.Helper()
	if _, err := node.Layouts(); err != nil {
		Skip(t, err)
	}
	made, err := node.New(Binaries(t), config)
	if errors.Is(err, node.ErrUnsupported) {
		Skip(t, err)
	}
	Check(t, err)
	n := &Node{made, t}
	t.Cleanup(func() {
		if t.Failed() {
			n.logProcesses()
		}
		if err := n.Close(); err != nil {
			t.Error(err)
		}
	})
	return n
}

// Polling starts many short commands, so those still running, like the agent, are always shown.
func (n *Node) logProcesses() {
	const ended, tail = 10, 8 << 10
	processes := n.Processes()
	for i, p := range processes {
		output := p.Stdout() + p.Stderr()
		output = output[max(0, len(output)-tail):]
		if p.Running() {
			n.t.Logf("%v (running)\n%s", p, output)
		} else if status, _ := p.Wait(); i < ended || i >= len(processes)-ended {
			n.t.Logf("%v (status %d)\n%s", p, status, output)
		}
	}
}

func must[T any](t testing.TB, f func() (T, error)) T {
	t.Helper()
	value, err := f()
	Check(t, err)
	return value
}

// Start starts a command.
func (n *Node) Start(command node.Command) *Process {
	n.t.Helper()
	p, err := n.Node.Start(command)
	Check(n.t, err)
	return &Process{p, n.t}
}

// Run runs a command that must succeed, and returns its standard output.
func (n *Node) Run(command node.Command) string {
	n.t.Helper()
	output, err := n.Node.Run(command)
	Check(n.t, err)
	return output
}

// JoinScript returns the start of a shell script, which moves the shell into a new cgroup at the top of the node.
func (n *Node) JoinScript(cgroup string) string {
	n.t.Helper()
	if n.Layout() == node.V2 {
		n.Run(node.Shell("echo +memory +pids >/sys/fs/cgroup/cgroup.subtree_control"))
	}
	return fmt.Sprintf("for root in %s %s %s; do mkdir -p $root/%[4]s; echo $$ >$root/%[4]s/cgroup.procs; done; ",
		n.CgroupRoot("memory"), n.CgroupRoot("pids"), n.CgroupRoot("freezer"), cgroup)
}

// ReadFile reads a file of the node.
func (n *Node) ReadFile(path string) string {
	n.t.Helper()
	content, err := n.Node.ReadFile(path)
	Check(n.t, err)
	return content
}

// WriteFile writes a file of the node, making its directory if need be.
func (n *Node) WriteFile(path, content string) {
	n.t.Helper()
	Check(n.t, n.Node.WriteFile(path, content))
}

// Space measures the filesystem that holds path.
func (n *Node) Space(path string) node.Space {
	n.t.Helper()
	space, err := n.Node.Space(path)
	Check(n.t, err)
	return space
}

// OOMKills counts the kernel's kills in the node.
func (n *Node) OOMKills() int64 {
	n.t.Helper()
	return must(n.t, n.Node.OOMKills)
}

// MemoryUsed returns the bytes charged to the node.
func (n *Node) MemoryUsed() int64 {
	n.t.Helper()
	return must(n.t, n.Node.MemoryUsed)
}

// PIDsUsed counts the node's processes and threads.
func (n *Node) PIDsUsed() int64 {
	n.t.Helper()
	return must(n.t, n.Node.PIDsUsed)
}
