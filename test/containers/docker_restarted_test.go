//go:build daemons

package containers

import (
	"fmt"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// The log of the first run stays on the disk, and must not excuse the second.
func TestDockerLogFlooderIsStoppedAgainAfterARestart(t *testing.T) {
	onEngines(t, scope{}, func(t *testing.T, h engineHost) {
		h.hold("bystander", "", "--disk 1Mi")
		// The ballast gives each run its room, wherever the one before was stopped.
		var ballast int64
		prepare := func(free int64, perSecond int) {
			ballast += h.Node.Space("/var/lib").Available - free
			h.Node.Run(node.Shell(fmt.Sprintf("touch /var/lib/ballast; truncate -s %[1]d /var/lib/ballast; fallocate -l %[1]d /var/lib/ballast", ballast)))
			h.Node.WriteFile("/run/cues/pace", agenttest.Pace(perSecond))
		}
		prepare(128*node.MiB, 32*node.MiB)
		a := h.agent("--eviction-hard=nodefs.available<80Mi,imagefs.available<72Mi")
		awaitStop := func(victims ...string) {
			t.Helper()
			a.AwaitSparing(func() error {
				if evicted := a.Evicted(); len(evicted) < len(victims) {
					return fmt.Errorf("evicted %q, want %q", evicted, victims)
				}
				return nil
			}, victims...)
			h.WaitState("flooder", "exited")
			a.WantEvicted(victims...)
			// The log stays, so the disk has never had less than now.
			free := h.Node.Space("/var/lib").Available
			if t.Logf("stopped with %d MiB free", free/node.MiB); free < node.MiB {
				t.Fatal("the disk filled")
			}
		}

		h.script("flooder", "--volume /run/cues:/cues --volume "+node.BinDir+":/programs:ro", `exec /programs/hog --log 1Gi --log-rate "$(cat /cues/pace)"`)
		awaitStop("flooder")
		a.AwaitSettled()

		// Slow enough that its growth is seen to last before it must be stopped.
		prepare(76*node.MiB, 3*node.MiB)
		h.CLI("start", "flooder")
		a.AwaitSparing(func() error {
			if verdict := a.AwaitNobody("nodefs.available").Verdict; !strings.Contains(verdict, "flooder") {
				return fmt.Errorf("the flooder is not named: %s", verdict)
			}
			return nil
		}, "flooder")
		awaitStop("flooder", "flooder")
		a.AwaitCondition("DiskPressure", "True")
		h.wantState("running", "bystander")
	})
}

func TestCrashLoopStaysAPodAndIsEvictedBetweenRuns(t *testing.T) {
	onEngines(t, scope{needs: restartPause, contact: true}, func(t *testing.T, h engineHost) {
		h.hold("bystander", "", "")
		for _, name := range []string{"crasher", "stopped"} {
			h.script(name, "--restart always", "head -c 1M /dev/zero >>/core; exit 1")
		}
		// The pause after the seventh run is 6.4 s, so the agent has never seen a process of theirs.
		nodetest.Eventually(t, func() error {
			if details := h.details("crasher"); details.RestartCount < 7 {
				return fmt.Errorf("the crasher is %+v", details)
			}
			return nil
		})
		a := h.agent()
		a.AwaitPods("bystander", "crasher", "stopped")
		if usage := usageInLine(t, a, "crasher", "nodefs.available"); usage < 7*node.MiB {
			t.Errorf("the crasher is charged %d bytes for seven runs of 1Mi", usage)
		}
		agenttest.WantExit(t, h.Node.Start(node.Cmd("evictd", "evict", "crasher")), 0, "Evicted docker/crasher.")
		h.CLI("stop", "stopped")
		a.AwaitPods("bystander")
		h.WaitState("crasher", "exited")
		a.WantEvicted("crasher")
	})
}

// usageInLine returns what a pod is ranked by for a signal.
func usageInLine(t *testing.T, a *agenttest.Agent, name, signal string) int64 {
	t.Helper()
	var explanation struct {
		Next []struct {
			Signal  string
			Ranking []struct {
				Name  string
				Usage int64
			}
		}
	}
	a.Decode("/v1/explain", &explanation)
	for _, line := range explanation.Next {
		for _, rank := range line.Ranking {
			if line.Signal == signal && rank.Name == name {
				return rank.Usage
			}
		}
	}
	t.Fatalf("%s is not in line for %s", name, signal)
	return 0
}
