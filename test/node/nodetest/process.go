package nodetest

import (
	"os"
	"testing"

	"github.com/evictd/evictd/test/node"
)

// Process is a node's process. The methods declared here end the test on an error.
type Process struct {
	*node.Process
	t testing.TB
}

// Wait waits for the process to end, and returns its exit code or 128 plus the fatal signal.
func (p *Process) Wait() int {
	p.t.Helper()
	return must(p.t, p.Process.Wait)
}

// WaitOutput waits for text to appear on either stream, and returns the process.
func (p *Process) WaitOutput(text string) *Process {
	p.t.Helper()
	Check(p.t, p.Process.WaitOutput(text))
	return p
}

// Signal signals the process.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	Check(p.t, p.Process.Signal(signal))
}
