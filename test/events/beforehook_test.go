package events

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

const noTransition = "--eviction-pressure-transition-period=0s"

var hookFlags = []string{tight, noTransition, "--config=/tmp/config.yaml"}

// startWithHook has a before-eviction hook that keeps its event and its process ID, and then runs the script.
func startWithHook(t *testing.T, script, timeout string) (*nodetest.Node, *agenttest.Agent) {
	n := nodetest.New(t, node.Config{})
	n.WriteFile("/tmp/config.yaml", fmt.Sprintf(`hooks: [{name: dump, when: before-eviction, timeout: %s, command: [sh, -c, %q]}]`,
		timeout, "cat >>/tmp/event; echo $$ >/tmp/hook; "+script))
	return n, agenttest.Start(t, n, hookFlags...)
}

type hookVictim struct {
	Cgroups []string
	PIDs    []int
	Frozen  bool
}

// awaitHook returns what the hook was told. It fails if the hook has been called twice.
func awaitHook(t *testing.T, n *nodetest.Node) hookVictim {
	t.Helper()
	nodetest.Eventually(t, func() error {
		if n.Start(node.Cmd("test", "-s", "/tmp/hook")).Wait() != 0 {
			return errors.New("the hook has not started")
		}
		return nil
	})
	var got struct{ Victim hookVictim }
	nodetest.Check(t, json.Unmarshal([]byte(n.ReadFile("/tmp/event")), &got))
	return got.Victim
}

func awaitGone(t *testing.T, n *nodetest.Node, pidFile string) {
	t.Helper()
	process := "/proc/" + strings.TrimSpace(n.ReadFile(pidFile))
	nodetest.Eventually(t, func() error {
		if n.Start(node.Cmd("test", "-e", process)).Wait() == 0 {
			return errors.New(process + " is still there")
		}
		return nil
	})
}

// wantHookRecorded also wants the kernel to have killed nothing.
func wantHookRecorded(t *testing.T, n *nodetest.Node, agent *agenttest.Agent, status string) {
	t.Helper()
	var records []struct {
		Message string
		Reason  struct{ Hook string }
	}
	if agent.Decode("/v1/history", &records); len(records) != 1 || records[0].Reason.Hook != status || n.OOMKills() != 0 {
		t.Errorf("the history is %+v, want one hook that is %s; OOM kills: %d", records, status, n.OOMKills())
	}
}

// leak starts a hog just short of the threshold, which then takes so many mebibytes more.
func leak(agent *agenttest.Agent, more int64, perSecond int) *nodetest.Process {
	initial := *agent.Status().Signal("memory.available").Available - 240*node.MiB
	return agent.Run("leaker", fmt.Sprintf("-- hog --ignore-term --memory-initial %d --memory %d --memory-rate %s",
		initial, initial+more*node.MiB, agenttest.Pace(perSecond*node.MiB)))
}

func TestSlowHogRunsWhileItsHookDoes(t *testing.T) {
	n, agent := startWithHook(t, "until [ -e /tmp/done ]; do sleep 0.05; done", "10m")
	leaker := leak(agent, 64, 32)
	victim := awaitHook(t, n)
	if len(victim.PIDs) != 1 || len(victim.Cgroups) != 1 || victim.Frozen {
		t.Fatalf("the hook was told %+v", victim)
	}
	agenttest.WantText(t, n.Run(node.Cmd("cat", fmt.Sprintf("/proc/%d/cgroup", victim.PIDs[0]))), ":"+victim.Cgroups[0]+"\n")
	n.Run(node.Shell(fmt.Sprint("kill -TERM ", victim.PIDs[0])))
	leaker.WaitOutput("got SIGTERM")
	if seen := n.Run(node.Cmd("evictd", "events")); !strings.Contains(seen, `"before-eviction"`) || strings.Contains(seen, "pids") {
		t.Errorf("the events are %s", seen)
	}

	n.WriteFile("/tmp/done", "")
	agenttest.WantExit(t, leaker, 137, "The before-eviction hook ran.")
	wantHookRecorded(t, n, agent, "succeeded")

	// Settings that differ only in having no hook would have evicted the same pod.
	var records []struct{ Recording string }
	agent.Decode("/v1/history", &records)
	agent.Stop()
	for _, flags := range [][]string{nil, {tight, noTransition}} {
		replay := append([]string{"evictd", "replay", records[0].Recording, "-o", "json"}, flags...)
		agenttest.WantText(t, n.Run(node.Cmd(replay...)), `"exact": true`, "The before-eviction hook ran.")
	}
}

func TestFastHogIsHeldUntilItsHungHookIsKilled(t *testing.T) {
	n, agent := startWithHook(t, "sleep 1000 & echo $! >/tmp/child; wait", fmt.Sprint(2*node.Slowdown(), "s"))
	agenttest.WantExit(t, leak(agent, 1024, 256), 137, "The before-eviction hook timed out. The pod was frozen")
	wantHookRecorded(t, n, agent, "timed-out")
	awaitGone(t, n, "/tmp/child")
	awaitCount(t, agent, `evictd_hook_failures_total{hook="dump"}`, 1)
}

func TestHookThatWouldExhaustTheNodeIsCutShort(t *testing.T) {
	n, agent := startWithHook(t, "exec hog --memory max --memory-rate "+agenttest.Pace(192*node.MiB), "10m")
	agenttest.WantExit(t, leak(agent, 64, 64), 137, "hook was cut short, as too little was left of memory.available")
	awaitGone(t, n, "/tmp/hook")
	wantHookRecorded(t, n, agent, "cut-short")
}

func TestCrashDuringAHookFinishesTheEvictionOnce(t *testing.T) {
	n, agent := startWithHook(t, "sleep 1000", "10m")
	events := n.Start(node.Cmd("evictd", "events", "--follow"))
	leaker := leak(agent, 170, 192)
	awaitHook(t, n)
	events.WaitOutput("while the before-eviction hook runs")
	agent.Signal(syscall.SIGKILL)
	agent.Wait()

	agent = agenttest.Start(t, n, hookFlags...)
	agenttest.WantExit(t, leaker, 137)
	events.WaitOutput(`"type":"evicted"`).WaitOutput("cut short, as the agent was restarted")
	wantHookRecorded(t, n, agent, "cut-short")
	awaitHook(t, n)
	if marks := n.Run(node.Cmd("ls", "-A", "/run/evictd/frozen")); marks != "" {
		t.Errorf("still frozen: %s", marks)
	}
}

func TestForceEndsTheHookOfAnEvictionByHand(t *testing.T) {
	n, agent := startWithHook(t, "sleep 1000", "10m")
	pod := agent.Hold("pod", "-- hog")
	evict := n.Start(node.Cmd("evictd", "evict", "pod"))
	awaitHook(t, n)
	n.Run(node.Cmd("evictd", "evict", "pod", "--force"))
	agenttest.WantExit(t, evict, 0)
	if agenttest.WantExit(t, pod, 137, "hook was cut short"); strings.Contains(pod.Stdout(), "SIGTERM") {
		t.Error("the grace began before the hook had ended")
	}
	awaitGone(t, n, "/tmp/hook")
	wantHookRecorded(t, n, agent, "cut-short")
	awaitCount(t, agent, `evictd_hook_calls_total{hook="dump"}`, 1)
	awaitCount(t, agent, `evictd_hook_failures_total{hook="dump"}`, 0)
}
