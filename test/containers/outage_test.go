//go:build daemons

package containers

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// awaitEvictionsDone waits until the agent has no more to ask of the daemon, which is later than the history shows.
func (h engineHost) awaitEvictionsDone() {
	h.t.Helper()
	nodetest.Eventually(h.t, func() error {
		if stored := h.Node.Run(node.Shell("cat /run/evictd/*/checkpoint.json")); strings.Contains(stored, "underway") {
			return fmt.Errorf("the agent is not done with %s", stored)
		}
		return nil
	})
}

func TestAgentThatStartsWhileTheDaemonIsDownGuessesNothing(t *testing.T) {
	onEngines(t, scope{}, func(t *testing.T, h engineHost) {
		h.hold("victim", "--label evictd/disposable --label evictd/grace-period=1h", "--ignore-term")
		a := h.agent()
		a.AwaitPods("victim")
		h.Node.Start(node.Cmd("evictd", "evict", "victim"))
		h.WaitOutput("victim", "got SIGTERM")
		a.Stop()

		h.Kill()
		a = h.agent()
		a.AwaitCondition("DiskPressure", "Unknown")
		if imagefs := a.Status().Signal("imagefs.available"); imagefs.Available != nil {
			t.Errorf("imagefs is taken to be %s", imagefs.Mount)
		}
		if records := a.History(); len(records) != 1 || records[0].Freed != nil {
			t.Errorf("the eviction is not still under way: %+v", records)
		}
	})
}

// dockerd, when it starts, restarts a container whose policy is "always" and that it did not stop.
func TestVictimKilledWhileTheDaemonIsDownStaysDownAcrossAnAgentsCrash(t *testing.T) {
	onEngines(t, scope{}, func(t *testing.T, h engineHost) {
		h.hold("kept", "--restart always", "")
		h.hold("disposable", "--restart always --label evictd/disposable", "")
		h.hold("bystander", "--restart always", "")
		a := h.agent()
		a.AwaitPods("bystander", "disposable", "kept")
		h.Kill()
		awaitEngineHealth(t, a, false)
		for _, name := range []string{"kept", "disposable"} {
			h.Node.Run(node.Cmd("evictd", "evict", "--force", name))
		}
		a.Signal(syscall.SIGKILL)
		a.Wait()

		h.Restart()
		h.WaitState("kept", "running")
		a = h.agent()
		h.staysDown("kept")
		nodetest.Eventually(t, func() error {
			if h.Inspect("disposable", new(engineContainer)) {
				return errors.New("the disposable victim has not been removed")
			}
			return nil
		})
		h.wantState("running", "bystander")
		a.WantEvicted("kept", "disposable")
	})
}

func TestVictimStartedByHandWhileTheAgentIsDownRunsOn(t *testing.T) {
	onEngines(t, scope{}, func(_ *testing.T, h engineHost) {
		h.hold("victim", "--restart always --label evictd/disposable --label evictd/grace-period=1h", "--ignore-term")
		a := h.agent()
		a.AwaitPods("victim")
		h.Node.Start(node.Cmd("evictd", "evict", "victim"))
		h.WaitOutput("victim", "got SIGTERM")
		a.Signal(syscall.SIGKILL)
		a.Wait()

		h.CLI("kill", "victim")
		h.WaitState("victim", "exited")
		h.CLI("start", "victim")
		a = h.agent()
		h.awaitEvictionsDone()
		h.wantState("running", "victim")
		a.WantEvicted("victim")
	})
}

// Podman restarts a container from a process that conmon starts when it has ended, which a starved node holds up.
func TestVictimStaysDownThoughPodmanIsLateToCleanUp(t *testing.T) {
	onEngines(t, scope{needs: libpod, contact: true}, func(t *testing.T, h engineHost) {
		const late = "/var/lib/late-conmon"
		h.Node.WriteFile(late, "#!/bin/sh\nexec conmon --exit-delay 5 \"$@\"\n")
		h.Node.Run(node.Cmd("chmod", "+x", late))
		h.hold("victim", "--restart always --conmon "+late, "")
		var details struct{ State struct{ Pid int } }
		h.Inspect("victim", &details)
		conmon := strings.TrimSpace(h.Node.Run(node.Cmd("ps", "-o", "ppid=", fmt.Sprint(details.State.Pid))))
		awaitEnd := func(pid string) {
			t.Helper()
			nodetest.Eventually(t, func() error {
				if h.Node.Exists("/proc/" + pid) {
					return fmt.Errorf("process %s is still there", pid)
				}
				return nil
			})
		}
		h.agent().AwaitPods("victim")

		h.Pause()
		h.Node.Start(node.Cmd("evictd", "evict", "--force", "victim"))
		awaitEnd(fmt.Sprint(details.State.Pid))
		h.Resume()
		awaitEnd(conmon)
		h.awaitEvictionsDone()
		h.staysDown("victim")
	})
}
