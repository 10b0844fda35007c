package daemons

import (
	"io"
	"os"
	"syscall"
	"testing"

	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// Daemon is one long-running program of a node. Signals go to it alone, so containers outlive
// it unless it stops them itself. If the test fails, the end of its log is shown.
type Daemon struct {
	Node *nodetest.Node

	t       testing.TB
	command node.Command
	ready   func() error
	process *nodetest.Process
	log     tail
}

// launch starts a daemon without waiting for it, so that several can come up at once.
func launch(t testing.TB, n *nodetest.Node, command node.Command, ready func() error) *Daemon {
	t.Helper()
	d := &Daemon{Node: n, t: t, command: command, ready: ready}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the log of %s ends:\n%s", command.Args[0], d.log.last(4<<10))
		}
	})
	d.spawn()
	return d
}

func (d *Daemon) spawn() {
	d.t.Helper()
	// A pipe of our own, or a child that inherits it would keep the daemon from counting as ended.
	r, w, err := os.Pipe()
	nodetest.Check(d.t, err)
	defer w.Close()
	go func() {
		defer r.Close()
		_, _ = io.Copy(&d.log, r) // Ends with the node at the latest.
	}()
	command := d.command
	command.Stdout, command.Stderr = w, w
	d.process = d.Node.Start(command)
}

func (d *Daemon) await() {
	d.t.Helper()
	// Starting is the heaviest thing that a daemon does, and the machine may be busy.
	nodetest.Check(d.t, node.Within(4*node.Patience(), func() error {
		if !d.Running() {
			d.t.Fatalf("%s exited with status %d", d.command.Args[0], d.process.Wait())
		}
		return d.ready()
	}))
}

// PID returns the daemon's present id inside the node.
func (d *Daemon) PID() int { return d.process.PID() }

// Running reports whether the daemon has a process, paused or not.
func (d *Daemon) Running() bool { return d.process.Running() }

// Log returns at least the last MiB that the daemon printed, across restarts. It is kept
// outside the node.
func (d *Daemon) Log() string { return d.log.last(2 * tailSize) }

// Pause stops the daemon with SIGSTOP. Its socket goes on accepting, and nothing answers.
func (d *Daemon) Pause() {
	d.t.Helper()
	d.process.Signal(syscall.SIGSTOP)
}

// Resume undoes Pause.
func (d *Daemon) Resume() {
	d.t.Helper()
	d.process.Signal(syscall.SIGCONT)
}

// Stop ends the daemon with SIGTERM, and waits for it.
func (d *Daemon) Stop() {
	d.t.Helper()
	d.end(syscall.SIGTERM, syscall.SIGCONT)
}

// Kill ends the daemon with SIGKILL, which leaves its socket file behind, and waits for it.
func (d *Daemon) Kill() {
	d.t.Helper()
	d.end(syscall.SIGKILL)
}

func (d *Daemon) end(signals ...os.Signal) {
	d.t.Helper()
	for _, signal := range signals {
		_ = d.process.Process.Signal(signal) // It may have ended already.
	}
	d.process.Wait()
}

// RestartWith is Restart with further flags, which later restarts keep.
func (d *Daemon) RestartWith(flags ...string) {
	d.t.Helper()
	d.command.Args = append(d.command.Args, flags...)
	d.Restart()
}

// Restart stops the daemon if it runs, starts it again on the same state, and waits until it
// answers.
func (d *Daemon) Restart() {
	d.t.Helper()
	d.Stop()
	d.spawn()
	d.await()
}
