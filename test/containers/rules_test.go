//go:build daemons

package containers

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

const rulesFile = "/run/rules.yaml"

// ruledAgent starts an agent whose settings file is rulesFile.
func (h engineHost) ruledAgent(settings string, flags ...string) *agenttest.Agent {
	h.t.Helper()
	h.Node.WriteFile(rulesFile, settings)
	return h.agent(append(flags, "--config", rulesFile)...)
}

type ruledPod struct {
	pod.Pod
	PausedSince time.Time
}

func awaitRuledPod(t *testing.T, a *agenttest.Agent, name string, want func(ruledPod) bool) {
	t.Helper()
	nodetest.Eventually(t, func() error {
		var status struct{ Pods []ruledPod }
		if a.Decode("/v1/status", &status); !slices.ContainsFunc(status.Pods, func(p ruledPod) bool { return p.Name == name && want(p) }) {
			return fmt.Errorf("%s is not as wanted among %+v", name, status.Pods)
		}
		return nil
	})
}

// awaitPendingRestarts waits until the status names just these victims as waiting for the pressure to end.
func (h engineHost) awaitPendingRestarts(a *agenttest.Agent, names ...string) {
	h.t.Helper()
	var want []string
	for _, name := range names {
		want = append(want, h.Name+"/"+name+" was evicted, and is to be started again once MemoryPressure is over")
	}
	nodetest.Eventually(h.t, func() error {
		got := slices.DeleteFunc(a.Status().Warnings, func(warning string) bool { return !strings.Contains(warning, "to be started") })
		if !slices.Equal(got, want) {
			return fmt.Errorf("the warnings are %q, want %q", got, want)
		}
		return nil
	})
}

func TestReloadedRulesChooseTheVictimAndRemoveIt(t *testing.T) {
	onEngines(t, scope{}, func(t *testing.T, h engineHost) {
		h.hold("db", "", "--memory 200Mi")
		h.hold("cache", "", "--memory 180Mi")
		h.hold("queue", "--label evictd/priority=-1", "--memory 160Mi")
		h.hold("job", "--label team=ci/nightly", "--memory 140Mi")
		short := h.memoryBelow(-60)
		a := h.ruledAgent("{}")
		a.AwaitPods("cache", "db", "job", "queue")
		agenttest.WantText(t, h.Node.Run(node.Cmd("evictd", "explain", "db")), "containerRules:\n  - name: \"db\"\n    priority: 1\n")

		// Without its rule, each of the first three would go before the job.
		const rules = `containerRules:
  - {name: db, protected: true}
  - {name: "ca*", requests: {memory: 300Mi}}
  - {name: queue, priority: 10}
  - {label: "team=ci*", disposable: true}
`
		h.Node.WriteFile(rulesFile, rules)
		a.Signal(syscall.SIGHUP)
		awaitRuledPod(t, a, "db", func(p ruledPod) bool { return p.Protected })
		awaitRuledPod(t, a, "queue", func(p ruledPod) bool { return p.Priority == 10 })
		awaitRuledPod(t, a, "cache", func(p ruledPod) bool { return p.Requests.Memory == 300*node.MiB })

		h.Node.WriteFile(rulesFile, rules+"evictionHard: {"+strings.Replace(short, "<", ": ", 1)+"}")
		a.Signal(syscall.SIGHUP)
		h.WaitState("job", daemons.Gone)
		awaitEngineVictims(t, a, "job")
		h.wantState("running", "db", "cache", "queue")
	})
}

func TestRuleRestartsAVictimUnlessSomebodyChangedIt(t *testing.T) {
	onEngines(t, scope{contact: true}, func(t *testing.T, h engineHost) {
		// The one that is changed would be started first.
		const rules = `containerRules: [{name: changed, priority: 1}, {name: "*", restart: true}]`
		growChanged := h.waiting("changed", "", "--memory 200Mi")
		growWeb := h.waiting("web", "--restart always", "--memory 200Mi")
		threshold := "--eviction-hard=" + h.memoryBelow(140)
		a := h.ruledAgent(rules, threshold, "--eviction-pressure-transition-period=1h")
		a.AwaitPods("changed", "web")
		growChanged()
		h.awaitPendingRestarts(a, "changed")
		growWeb()
		h.awaitPendingRestarts(a, "changed", "web")
		h.Node.Run(node.Cmd("rm", "/run/cues/changed", "/run/cues/web"))

		changed := "changed"
		if h.has(updateEvents) {
			h.CLI("update", "--restart", "no", changed) // It is "no" already, so only the event tells.
		} else {
			changed = "renamed"
			h.CLI("rename", "changed", changed)
		}
		h.awaitPendingRestarts(a, "web")
		h.wantState("exited", "web")

		a.Stop()
		a = h.ruledAgent(rules, threshold)
		nodetest.Eventually(t, func() error {
			history := a.History()
			if last := history[len(history)-1]; len(history) != 3 || last.Action != "restart" || last.Name != "web" {
				return fmt.Errorf("the history is %+v", history)
			}
			return nil
		})
		a.AwaitPods("web")
		h.wantState("exited", changed)
		var web struct {
			HostConfig struct{ RestartPolicy struct{ Name string } }
		}
		if h.Inspect("web", &web); web.HostConfig.RestartPolicy.Name != "always" {
			t.Errorf("the restart policy has become %q", web.HostConfig.RestartPolicy.Name)
		}
	})
}

func TestDockerStopDuringTheGraceCancelsTheRestart(t *testing.T) {
	onEngines(t, scope{needs: stopSignals, contact: true}, func(t *testing.T, h engineHost) {
		const flags = "--memory 200Mi --ignore-term"
		growStopped := h.waiting("stopped", "--stop-timeout 600", flags)
		growWeb := h.waiting("web", "--stop-timeout 1", flags)
		a := h.ruledAgent(`containerRules: [{name: "*", restart: true}]`, "--eviction-soft="+h.memoryBelow(140),
			"--eviction-soft-grace-period=memory.available=100ms", "--eviction-max-pod-grace-period=600", "--eviction-pressure-transition-period=1h")
		a.AwaitPods("stopped", "web")

		growStopped()
		nodetest.Eventually(t, func() error {
			if h.CLI("events", "--since", "1h", "--until", "0s", "--filter", "event=kill") == "" {
				return errors.New("the grace has not begun")
			}
			return nil
		})
		h.CLI("stop", "-t", "0", "stopped")
		awaitEngineVictims(t, a, "stopped")

		// The agent's own signals cancel nothing, even when the grace runs out.
		growWeb()
		awaitEngineVictims(t, a, "stopped", "web")
		h.awaitPendingRestarts(a, "web")
	})
}

func TestVictimThatSomebodyWasStoppingIsNotRestarted(t *testing.T) {
	onEngines(t, scope{contact: true}, func(t *testing.T, h engineHost) {
		growStopped := h.waiting("stopped", "", "--memory 200Mi --ignore-term")
		a := h.ruledAgent(`containerRules: [{name: "*", restart: true}]`, "--eviction-hard="+h.memoryBelow(140), "--eviction-pressure-transition-period=1h")
		a.AwaitPods("stopped")

		stop := h.Node.Start(h.Command("stop", "-t", "600", "stopped"))
		h.WaitOutput("stopped", "got SIGTERM")
		growWeb := h.waiting("web", "", "--memory 200Mi")
		a.AwaitPods("stopped", "web")
		if h.has(libpod) { // The list that showed the other container also showed this.
			awaitRuledPod(t, a, "stopped", func(p ruledPod) bool { return p.Terminating })
		}
		growStopped()
		awaitEngineVictims(t, a, "stopped")
		stop.Wait()
		h.awaitEvictionsDone()

		growWeb()
		awaitEngineVictims(t, a, "stopped", "web")
		h.awaitPendingRestarts(a, "web")
	})
}

func TestPausableContainerWaitsForAnOlderJob(t *testing.T) {
	onEngines(t, scope{}, func(t *testing.T, h engineHost) {
		a := h.ruledAgent(`containerRules: [{name: indexer, pausable: true}]`, "--runtime=local", "--eviction-hard="+h.memoryBelow(600))
		job := a.Run("job", "--wait --request memory=450Mi -- hog --memory 420Mi --wait-file /run/cues/job").WaitOutput("ready")
		grow := h.waiting("indexer", "", "--memory 400Mi --memory-rate "+agenttest.Pace(200<<20))
		a.AwaitPods("job", "indexer")

		grow()
		paused := func(p ruledPod) bool { return !p.PausedSince.IsZero() }
		awaitRuledPod(t, a, "indexer", paused)
		h.Node.WriteFile("/run/cues/job", "")
		job.WaitOutput("holding")
		// Both do not fit, so the job got its memory only because the container has stood still.
		if output := h.CLI("logs", "indexer"); strings.Contains(output, "holding") {
			t.Fatalf("the container is said to be paused, and grew on:\n%s", output)
		}
		awaitRuledPod(t, a, "indexer", paused)
		h.wantState("running", "indexer")

		job.Signal(syscall.SIGTERM)
		h.WaitOutput("indexer", "holding")
		awaitRuledPod(t, a, "indexer", func(p ruledPod) bool { return !paused(p) })
		a.WantEvicted()
	})
}
