package evictor_test

import (
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/evictor"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/test/fake"
)

// addWithProcess lists a pod whose one process is real, and answers SIGTERM with status 0.
func (r *rig) addWithProcess(name string, edit func(*runtime.Entry)) (entry runtime.Entry, process *exec.Cmd) {
	r.t.Helper()
	process = exec.CommandContext(r.t.Context(), "sh", "-c", "trap 'exit 0' TERM; echo; read line")
	_, err := process.StdinPipe()
	fake.Check(r.t, err)
	output, err := process.StdoutPipe()
	fake.Check(r.t, err)
	fake.Check(r.t, process.Start())
	r.t.Cleanup(func() { _ = process.Wait() })
	_, err = output.Read(make([]byte, 1))
	fake.Check(r.t, err)
	r.Runtime.Add(name, edit, func(e *runtime.Entry) { entry = *e })
	fake.Check(r.t, entry.Target.Cgroups[0].Add(process.Process.Pid))
	return entry, process
}

func TestProcessOfAProtectedPodIsTheLastResort(t *testing.T) {
	r := start(t, fake.Options{})
	for name, c := range map[string]struct {
		protected, onRequest, freeSwap bool
		swapLimit                      string
		spared                         bool
	}{
		"asked":     {protected: true, onRequest: true},
		"imposed":   {protected: true, spared: true},
		"swappable": {protected: true, onRequest: true, freeSwap: true, swapLimit: "max", spared: true},
		"no-swap":   {protected: true, onRequest: true, freeSwap: true, swapLimit: "0"},
		"evictable": {freeSwap: true, swapLimit: "max"},
	} {
		entry, _ := r.addWithProcess(name, func(e *runtime.Entry) {
			e.Pod.Protected, e.Pod.ProtectedOnRequest, e.RestartsInPlace = c.protected, c.onRequest, true
		})
		r.Runtime.Write(name, "memory.swap.max", c.swapLimit)
		if err := evictor.ChoiceError(entry, c.freeSwap); (err != nil) != c.spared {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestFrozenPodIsThawedOnlyByAKillThatIsMade(t *testing.T) {
	r := start(t, fake.Options{})
	entry, process := r.addWithProcess("web", func(e *runtime.Entry) { e.RestartsInPlace = true })
	r.act(eviction.Action{Kind: eviction.Freeze, Pod: entry.Pod.Ref})
	r.act(eviction.Action{Kind: eviction.KillProcess, Pod: entry.Pod.Ref, Signal: eviction.MemoryAvailable, Target: 1 << 40})
	if r.awaitOutcome(eviction.ProcessSpared); !r.Runtime.Frozen("web") {
		t.Error("a declined kill has thawed the pod")
	}
	r.act(eviction.Action{Kind: eviction.KillProcess, Pod: entry.Pod.Ref, Signal: eviction.MemoryAvailable, Grace: time.Minute, Reason: &eviction.Reason{}})
	if r.awaitOutcome(eviction.ProcessKilled); r.Runtime.Frozen("web") {
		t.Error("the pod is still frozen")
	}
	if err := process.Wait(); err == nil || err.Error() != "signal: killed" {
		t.Errorf("the leader has ended with %v", err)
	}
	fake.Eventually(t, "the kill is counted", func() bool {
		answer := httptest.NewRecorder()
		r.Evictor.Metrics.Handler().ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
		return strings.Contains(answer.Body.String(), "evictd_process_kills_total 1\n")
	})
}
