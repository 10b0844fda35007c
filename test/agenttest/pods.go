package agenttest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// Pace returns a hog's rate that leaves the agent the same margin on a slow machine.
func Pace(perSecond int) string { return fmt.Sprint(perSecond / node.Slowdown()) }

// Hold is Run for a hog, and returns once it has all that it asked for.
func (a *Agent) Hold(name, words string) *nodetest.Process {
	a.t.Helper()
	return a.Run(name, words).WaitOutput("holding")
}

// Restart stops the agent and starts another with the flags. Tightening a threshold
// in this way puts pods under pressure that have long stopped growing.
func (a *Agent) Restart(flags ...string) *Agent {
	a.t.Helper()
	a.Stop()
	return Start(a.t, a.Node, flags...)
}

// PodUID returns the UID of the live pod that has the name.
func (a *Agent) PodUID(name string) string {
	a.t.Helper()
	for _, pod := range a.Status().Pods {
		if pod.Name == name {
			return pod.UID
		}
	}
	a.t.Fatalf("no pod is called %s", name)
	return ""
}

// Scratch returns the scratch directory of the live pod that has the name.
func (a *Agent) Scratch(name string) string {
	a.t.Helper()
	return StateDir + "/scratch/pod-" + a.PodUID(name)
}

// AwaitPods waits until just these pods are live, in the order of their names.
func (a *Agent) AwaitPods(names ...string) {
	a.t.Helper()
	nodetest.Eventually(a.t, func() error {
		var live []string
		for _, pod := range a.Status().Pods {
			live = append(live, pod.Name)
		}
		if !slices.Equal(live, names) {
			return fmt.Errorf("the pods are %q, want %q", live, names)
		}
		return nil
	})
}

// AwaitNobody waits until the agent has chosen to evict nobody for a signal.
func (a *Agent) AwaitNobody(signal string) (reason *Reason) {
	a.t.Helper()
	nodetest.Eventually(a.t, func() error {
		thresholds := a.Status().Signal(signal).Thresholds
		for _, threshold := range thresholds {
			if reason = threshold.Reason; reason != nil && reason.Nobody {
				return nil
			}
		}
		text, _ := json.Marshal(thresholds)
		return fmt.Errorf("no choice to evict nobody for %s: %s", signal, text)
	})
	return reason
}

// WantVictim waits for "evictd run" to say that its pod was evicted for the signal.
func WantVictim(t testing.TB, run *nodetest.Process, signal string) {
	t.Helper()
	WantExit(t, run, 137, "was evicted ("+signal+")")
}

// WantExit waits for a process to end with the status, having printed each text.
func WantExit(t testing.TB, process *nodetest.Process, status int, texts ...string) {
	t.Helper()
	if got := process.Wait(); got != status {
		t.Fatalf("%v: status %d, want %d\n%s%s", process, got, status, process.Stdout(), process.Stderr())
	}
	WantText(t, process.Stdout()+process.Stderr(), texts...)
}

// WantText fails the test unless the output has each text.
func WantText(t testing.TB, output string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(output, text) {
			t.Errorf("no %q in:\n%s", text, output)
		}
	}
}

// WantUnharmed fails the test if a process has ended or been asked to.
func WantUnharmed(t testing.TB, processes ...*nodetest.Process) {
	t.Helper()
	for _, process := range processes {
		if !process.Running() || strings.Contains(process.Stdout(), "got SIGTERM") {
			t.Errorf("%v was harmed:\n%s%s", process, process.Stdout(), process.Stderr())
		}
	}
}
