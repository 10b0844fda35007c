package node_test

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func TestCommandGetsWhatItAsksFor(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	p := n.Start(node.Command{
		Args:  []string{"sh", "-c", `echo $$ $(id -u) $(id -G) $PWD $HOME $(uname -n) $(cat); hog --exit >&2; exit 7`},
		Env:   []string{"HOME=/elsewhere"},
		Dir:   "/var/lib",
		UID:   1234,
		Stdin: strings.NewReader("input"),
	})
	expect(t, "status", p.Wait(), 7)
	expect(t, "stdout", p.Stdout(), fmt.Sprintf("%d 1234 1234 /var/lib /elsewhere node input\n", p.PID()))
	expect(t, "stderr", p.Stderr(), "ready\nholding\n")
}

func TestCommandCanWriteToTheCallersStream(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	var output strings.Builder
	n.Run(node.Command{Args: []string{"echo", "piped"}, Stdout: &output})
	expect(t, "output", output.String(), "piped\n")
}

func TestCommandThatCannotStartSaysWhy(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	if _, err := n.Node.Start(node.Cmd("no-such-program")); err == nil || !strings.Contains(err.Error(), "not found") {
		t.Errorf("got %v, want a program that is not found", err)
	}
	if err := n.Start(node.Cmd("true")).Process.WaitOutput("never"); err == nil {
		t.Error("found output that was never printed")
	}
	nodetest.Check(t, n.Close())
	if _, err := n.Node.Start(node.Cmd("true")); !errors.Is(err, node.ErrClosed) {
		t.Errorf("got %v, want %v", err, node.ErrClosed)
	}
}

func TestSignalEndsCommand(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	p := n.Start(node.Cmd("sleep", "infinity"))
	expect(t, "running", p.Running(), true)
	p.Signal(syscall.SIGINT)
	expect(t, "status", p.Wait(), 128+int(syscall.SIGINT))
	expect(t, "has a time of death", p.Ended().IsZero(), false)
}

func TestOrphanIsAdoptedAndReaped(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	parent := n.Start(node.Cmd("hog", "--daemon"))
	expect(t, "status of the parent", parent.Wait(), 0)
	parent.WaitOutput("holding")
	_, rest, _ := strings.Cut(parent.Stdout(), "daemon ")
	pid := strings.Fields(rest)[0]
	if status := n.ReadFile("/proc/" + pid + "/status"); !strings.Contains(status, "PPid:\t1\n") {
		t.Errorf("the daemon is not a child of PID 1:\n%s", status)
	}

	n.Run(node.Shell("kill -KILL " + pid))
	nodetest.Eventually(t, func() error {
		if n.Exists("/proc/" + pid) {
			return errors.New("the daemon has not been reaped")
		}
		return nil
	})
}
