package node_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func hog(flags string) node.Command {
	return node.Command{Args: strings.Fields("hog " + flags), Env: []string{"TMPDIR=/var/lib"}}
}

func TestHogWaitsAndThenKeepsToItsRate(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	p := n.Start(hog("--memory-initial 32Mi --memory 96Mi --memory-rate 128Mi --wait-signal")).WaitOutput("ready")
	expectBetween(t, "memory while waiting", n.MemoryUsed(), 32*node.MiB, 48*node.MiB)

	start := time.Now()
	p.Signal(syscall.SIGUSR1)
	p.WaitOutput("holding")
	if took := time.Since(start); took < 500*time.Millisecond {
		t.Errorf("64Mi at 128Mi/s took only %v", took)
	}
	expectBetween(t, "memory in the end", n.MemoryUsed(), 96*node.MiB, 112*node.MiB)
}

func TestHogTakesExactCounts(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	p := n.Start(hog("--inodes 100 --pids 50 --wait-file /run/go")).WaitOutput("ready")
	inodes, pids := n.Space("/var/lib").InodesFree, n.PIDsUsed()
	n.WriteFile("/run/go", "")
	p.WaitOutput("holding")
	expect(t, "inodes taken", inodes-n.Space("/var/lib").InodesFree, 100)
	expectBetween(t, "PIDs taken", n.PIDsUsed()-pids, 50, 52) // The runtime may add a thread.
}

func TestHogSwings(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	n.Start(hog("--memory-initial 16Mi --memory 80Mi --memory-rate 128Mi --swing")).WaitOutput("holding")
	for _, level := range []int64{24, 80, 24} {
		nodetest.Eventually(t, func() error {
			if used := n.MemoryUsed() / node.MiB; used < level-12 || used > level+12 {
				return fmt.Errorf("%d MiB are in use, want about %d", used, level)
			}
			return nil
		})
	}
}

func TestHogLeavesZombies(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	p := n.Start(hog("--pids 20 --zombies")).WaitOutput("holding")
	nodetest.Eventually(t, func() error {
		if states := n.Run(node.Cmd("ps", "-o", "state=", "--ppid", fmt.Sprint(p.PID()))); states != strings.Repeat("Z\n", 20) {
			return fmt.Errorf("the children's states are %q", states)
		}
		return nil
	})
}

func TestHogHoldsAnUnlinkedFile(t *testing.T) {
	for _, flags := range []string{"--unlink", "--unlink --fallocate"} {
		n := nodetest.New(t, node.Config{})
		before := n.Space("/var/lib").Available
		n.Start(hog("--disk 16Mi " + flags)).WaitOutput("holding")
		expectBetween(t, "bytes taken with "+flags, before-n.Space("/var/lib").Available, 16*node.MiB, 17*node.MiB)
		expect(t, "files", n.Run(node.Cmd("ls", "/var/lib")), "lost+found\n")
	}
}

func TestHogMakesCleanActiveCache(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	n.Start(hog("--reread 32Mi")).WaitOutput("cached")
	if n.Exists("/sys/kernel/mm/lru_gen") && !strings.HasPrefix(n.ReadFile("/sys/kernel/mm/lru_gen/enabled"), "0x0000") {
		// The multi-generational LRU does not call a page active for being read.
		expectStat(t, n, "active_file", "inactive_file")
		return
	}
	expectStat(t, n, "active_file")
}

// expectStat polls because the kernel gathers these counters in batches.
func expectStat(t *testing.T, n *nodetest.Node, keys ...string) {
	t.Helper()
	nodetest.Eventually(t, func() error {
		var sum int64
		for _, key := range keys {
			value, err := n.MemoryStat(key)
			nodetest.Check(t, err)
			sum += value
		}
		if sum < 30*node.MiB {
			return fmt.Errorf("%v hold %d bytes, want the whole file", keys, sum)
		}
		return nil
	})
}

func TestHogAnswersSIGTERM(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	polite := n.Start(hog("--pids 3")).WaitOutput("holding")
	n.Run(node.Shell(fmt.Sprintf("kill -TERM -%d", polite.PID())))
	expect(t, "status", polite.WaitOutput("got SIGTERM").Wait(), 0)
	nodetest.Eventually(t, func() error {
		if used := n.PIDsUsed(); used != 1 {
			return fmt.Errorf("%d PIDs are in use, want only PID 1", used)
		}
		return nil
	})

	deaf := n.Start(hog("--ignore-term")).WaitOutput("holding")
	deaf.Signal(syscall.SIGTERM)
	deaf.WaitOutput("got SIGTERM")
	deaf.Signal(syscall.SIGTERM)
	deaf.WaitOutput("got SIGTERM\ngot SIGTERM")
	deaf.Signal(syscall.SIGKILL)
	expect(t, "status", deaf.Wait(), killed)
}

func TestHogIsBoundedOutsideADisposableNode(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	n.Run(node.Cmd("rm", "/run/disposable"))
	for _, flags := range []string{"--disk max", "--fork-storm"} {
		expect(t, "status of "+flags, n.Start(hog(flags)).WaitOutput("without bound").Wait(), 2)
	}
}
