package node

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// Process is a command that was started in a node. It ends with the node at the latest.
type Process struct {
	command        Command
	cmd            *exec.Cmd
	pid            int
	stdout, stderr *capture

	done  chan struct{}
	ended time.Time
}

func (p *Process) String() string { return p.command.String() }

// PID returns the process's id inside the node. Its parent's id there is 0.
func (p *Process) PID() int { return p.pid }

// Stdout returns what has been captured so far, from the process and its descendants.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr is like Stdout.
func (p *Process) Stderr() string { return p.stderr.String() }

// Signal signals the process alone, not its descendants.
func (p *Process) Signal(signal os.Signal) error { return p.cmd.Process.Signal(signal) }

// Done is closed when the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Running reports whether the process has yet to end.
func (p *Process) Running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// Ended returns when the process was reaped, or the zero time while it runs.
func (p *Process) Ended() time.Time {
	if p.Running() {
		return time.Time{}
	}
	return p.ended
}

// Wait waits, up to Patience, for the process to end. It returns the status as a shell would:
// the exit code, or 128 plus the fatal signal.
func (p *Process) Wait() (int, error) {
	select {
	case <-p.done:
	case <-time.After(Patience()):
		return 0, fmt.Errorf("%v: still running after %v", p, Patience())
	}
	if status, ok := p.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return p.cmd.ProcessState.ExitCode(), nil
}

// WaitOutput waits, up to Patience, for text to appear on either captured stream. It gives up
// early when the process and every descendant that shares its streams have ended.
func (p *Process) WaitOutput(text string) error {
	var missing error
	err := Eventually(func() error {
		ended := p.stdout.ended() && p.stderr.ended()
		output := p.Stdout() + p.Stderr()
		if strings.Contains(output, text) {
			missing = nil
			return nil
		}
		missing = fmt.Errorf("%v has not printed %q, but:\n%s", p, text, output)
		if ended {
			return nil
		}
		return missing
	})
	if err != nil {
		return err
	}
	return missing
}
