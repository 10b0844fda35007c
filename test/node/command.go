package node

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/evictd/evictd/test/node/internal/wire"
)

// Command describes a process to start in a node.
type Command struct {
	// Args[0] is looked up in the node's PATH.
	Args []string
	// Env adds to or replaces PATH and HOME=/tmp. Nothing else is inherited.
	Env []string
	// Dir defaults to /.
	Dir string
	// UID need not be in any user database. GID defaults to it.
	UID, GID int
	// Stdin defaults to /dev/null.
	Stdin io.Reader
	// Stdout and Stderr are captured unless set. As with exec.Cmd, a stream that is not an
	// *os.File must end before the process counts as ended.
	Stdout, Stderr io.Writer
	// Uncharged leaves the process in the caller's cgroups, so that it neither counts against
	// the node's limits nor is held by them. It is for onlookers, never for a workload.
	Uncharged bool
}

// Cmd returns a Command for root.
func Cmd(args ...string) Command { return Command{Args: args} }

// Shell returns a Command for root that runs a script, which stops at its first failure.
func Shell(script string) Command { return Cmd("sh", "-ec", script) }

// As returns the command for another user.
func (c Command) As(uid int) Command {
	c.UID = uid
	return c
}

func (c Command) String() string { return strings.Join(c.Args, " ") }

// Start starts a command in a session of its own, and returns once it is running inside the
// node's limits. That works even in a node with no PID to spare.
func (n *Node) Start(command Command) (*Process, error) {
	if len(command.Args) == 0 {
		return nil, errors.New("start: no command")
	}
	p := &Process{command: command, done: make(chan struct{})}
	if err := n.withInit(func(init int) error { return n.start(p, init) }); err != nil {
		return nil, fmt.Errorf("start %v: %w", command, err)
	}
	go func() {
		_ = p.cmd.Wait() // The status is read from ProcessState.
		p.ended = time.Now()
		close(p.done)
	}()
	n.mu.Lock()
	defer n.mu.Unlock()
	n.processes = append(n.processes, p)
	return p, nil
}

func (n *Node) start(p *Process, init int) (err error) {
	c := p.command
	cgroups := n.cgroups.Leaves()
	if c.Uncharged {
		cgroups = nil
	}
	p.cmd, err = n.binaries.nodectl("enter", wire.Command{
		Init: init, Cgroups: cgroups,
		Args: c.Args, Dir: cmp.Or(c.Dir, "/"), UID: c.UID, GID: cmp.Or(c.GID, c.UID),
		Env: append([]string{"PATH=" + Path, "HOME=/tmp"}, c.Env...),
	})
	if err != nil {
		return err
	}
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = c.Stdin, c.Stdout, c.Stderr
	var pipe *os.File
	if c.Stdout == nil {
		if p.stdout, pipe, err = newCapture(); err != nil {
			return err
		}
		defer pipe.Close()
		p.cmd.Stdout = pipe
	}
	if c.Stderr == nil {
		if p.stderr, pipe, err = newCapture(); err != nil {
			return err
		}
		defer pipe.Close()
		p.cmd.Stderr = pipe
	}
	// Only the children of a thread can enter a PID namespace. This way the command is the
	// caller's own child, and no go-between has to relay its signals and status.
	p.pid, err = launch(p.cmd, func() error {
		return onSpareThread(func() error {
			if err := wire.JoinOne(init, "pid"); err != nil {
				return err
			}
			return p.cmd.Start()
		})
	})
	return err
}

// Run runs a command to its end and returns its standard output. Any status but 0 is an error.
func (n *Node) Run(command Command) (string, error) {
	p, err := n.Start(command)
	if err != nil {
		return "", err
	}
	status, err := p.Wait()
	if err == nil && status != 0 {
		err = fmt.Errorf("%v: status %d: %s", command, status, p.Stderr())
	}
	return p.Stdout(), err
}

// Processes returns everything that has been started, in order, whether or not it has ended.
func (n *Node) Processes() []*Process {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.processes)
}
