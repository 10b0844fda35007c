package explain

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// terminal is a shell in tmux, inside a node.
type terminal struct {
	node *nodetest.Node
	t    *testing.T
}

func openTerminal(t *testing.T, n *nodetest.Node) terminal {
	t.Helper()
	if _, err := n.Node.Run(node.Cmd("tmux", "-V")); err != nil {
		nodetest.Skip(t, fmt.Errorf("install tmux: %w", err))
	}
	term := terminal{n, t}
	term.tmux("new-session", "-d", "-x", "100", "-y", "40", "PS1='ready> ' exec sh")
	term.await("ready>")
	return term
}

func (term terminal) tmux(args ...string) string {
	term.t.Helper()
	command := node.Cmd(append([]string{"tmux", "-f", "/dev/null", "-S", "/run/tmux.sock"}, args...)...)
	command.Env = []string{"LANG=C.UTF-8", "SHELL=/bin/sh"}
	return term.node.Run(command)
}

func (term terminal) enter(line string) { term.tmux("send-keys", line, "Enter") }

// await returns the screen, with its colours, once its text matches.
func (term terminal) await(pattern string) string {
	term.t.Helper()
	nodetest.Eventually(term.t, func() error {
		if screen := term.tmux("capture-pane", "-p"); !regexp.MustCompile("(?s)" + pattern).MatchString(screen) {
			return fmt.Errorf("no %q on the screen:\n%s", pattern, screen)
		}
		return nil
	})
	return term.tmux("capture-pane", "-p", "-e")
}

func TestTopInATerminal(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	term := openTerminal(t, n)
	// With no threshold on a disk, each walk is one that a client has asked for.
	const flag = "--eviction-hard=memory.available<256Mi,nodefs.available<0%,imagefs.available<0%,nodefs.inodesFree<0%,imagefs.inodesFree<0%"
	a := agenttest.Start(t, n, flag)
	a.Hold("eater", "-- hog --memory 32Mi")
	a.Hold("writer", "-- hog --disk 8Mi")

	walks := func() float64 {
		count, present := a.Metric("evictd_disk_walks_total")
		if !present {
			t.Fatal("the walks are not counted")
		}
		return count
	}
	before := walks()
	term.enter("stty -g >/run/before; evictd top; echo status $?; stty -g | cmp - /run/before && echo restored $?")
	term.await(`█.*┃.*[▁-█]{2} .*In line for memory.available \(nearest\).*default/eater.*default/writer`)
	if got := walks() - before; got != 0 {
		t.Errorf("%v walks, with memory on show", got)
	}

	term.tmux("send-keys", "s")
	term.await(`In line for \S+\n`)
	// The pods' cgroup may have a signal of its own, which comes first.
	if a.Status().Signal("allocatableMemory.available").Signal != "" {
		term.tmux("send-keys", "s")
	}
	term.await(`In line for nodefs.available\n.*default/writer +8Mi.*default/eater`)
	before = walks()
	term.tmux("resize-window", "-x", "40", "-y", "16")
	term.await(`^Node .*\nPOD +USAGE +REQUEST +PRIORITY\n.*q quit`)
	term.tmux("resize-window", "-x", "100", "-y", "40")
	term.await(`[▁-█]{5} .*STANDING`)
	if got := walks() - before; got > 2 {
		t.Errorf("%v more walks of two pods", got)
	}

	a.Stop()
	term.await("Waiting for the agent: cannot reach")
	agenttest.Start(t, n, flag)
	term.await("default/writer.*default/eater")
	term.tmux("send-keys", "q")
	wantNone(t, term.await("status 0\nrestored 0"), "In line for")

	term.enter("clear; evictd top; echo again $?")
	term.await("In line for")
	term.tmux("send-keys", "C-c")
	term.await("again 0")
	if got := squeezed(term.tmux("display-message", "-p", "#{alternate_on} #{cursor_flag} #{wrap_flag}")); got != "0 1 1" {
		t.Errorf("the alternate screen, the cursor and wrapping are left as %s", got)
	}

	for i, setting := range []string{"", "NO_COLOR=1", "TERM=dumb"} {
		term.enter(fmt.Sprintf("clear; %s evictd status; echo end $((%d))", setting, i))
		if screen := term.await(fmt.Sprintf("default/writer.*end %d", i)); setting == "" {
			agenttest.WantText(t, screen, "\x1b[32m")
		} else {
			wantNone(t, screen, "\x1b")
		}
	}
	frame := evictd(n, 1000, "top")
	agenttest.WantText(t, frame, "In line for memory.available", "default/eater")
	wantNone(t, frame, "\x1b")
}
