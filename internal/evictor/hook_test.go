package evictor_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/events"
	"github.com/evictd/evictd/internal/evictor"
	"github.com/evictd/evictd/internal/hooks"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/test/fake"
)

type hookCall struct {
	events.Event
	ended  <-chan struct{}
	answer chan eviction.HookStatus
}

// startWithHook has a before-eviction hook whose every call waits for the test's answer.
func startWithHook(t *testing.T) (*rig, chan hookCall) {
	r, calls := start(t, fake.Options{Settings: func(s *config.Settings) {
		s.Hooks = []hooks.Hook{{Name: "dump", Types: []string{events.BeforeEviction}, Timeout: time.Hour}}
	}}), make(chan hookCall, 100)
	r.Evictor.CallHook = func(ctx context.Context, _ hooks.Hook, event events.Event) eviction.HookStatus {
		call := hookCall{event, ctx.Done(), make(chan eviction.HookStatus)}
		calls <- call
		select {
		case status := <-call.answer:
			return status
		case <-ctx.Done():
			return eviction.HookCutShort
		}
	}
	return r, calls
}

func evictAfterHook(ref pod.Ref, signal eviction.Signal) eviction.Action {
	action := evict(ref, signal, 0)
	action.Hook = eviction.HookRunning
	return action
}

func (r *rig) wantHook(status eviction.HookStatus, message string) {
	r.t.Helper()
	if records := r.Evictor.Records(); len(records) != 1 || records[0].Reason.Hook != status || records[0].Message != message {
		r.t.Errorf("the records are %+v, want one with the hook %s and %q", records, status, message)
	}
}

func TestVictimIsLeftToItsHookUntilTheCoreStopsIt(t *testing.T) {
	r, calls := startWithHook(t)
	ref := r.Runtime.Add("web", func(e *runtime.Entry) { e.Handle.ID = "3f9a" })
	action := evictAfterHook(ref, eviction.MemoryAvailable)
	r.act(action, eviction.Action{Kind: eviction.Freeze, Pod: ref})
	call := <-calls
	if v := call.Victim; call.UID != "web" || !v.Frozen || v.Runtime != "fake" || v.ID != "3f9a" || v.Cgroups[0] != "/web" || action.Reason.Hook != "" {
		t.Errorf("the hook got %+v of %+v", v, call.Event)
	}

	// Another threshold takes the eviction over.
	action.Kind = eviction.Stop
	r.act(action)
	call.answer <- eviction.HookSucceeded
	r.awaitOutcome(eviction.HookEnded)
	if r.awaitPhase(evictor.BeforeEviction); r.Runtime.Killed("web") || !r.Runtime.Frozen("web") || len(calls) > 0 {
		t.Error("the pod was touched, or its hook called again")
	}

	r.act(eviction.Action{Kind: eviction.Stop, Pod: ref, Grace: time.Hour, Hook: eviction.HookSucceeded, Why: "Ran. "})
	if r.Runtime.Await("Stop").Answer(nil); r.Runtime.Frozen("web") {
		t.Error("the pod is frozen in its grace")
	}
	r.act(eviction.Action{Kind: eviction.Stop, Pod: ref, Reason: &eviction.Reason{}, Why: "Hard. "})
	r.awaitKillAndEnd("web")
	r.wantHook(eviction.HookSucceeded, "Low. Low. Ran. Hard. ")
}

func TestHookEndsWithItsEviction(t *testing.T) {
	for name, end := range map[string]func(*rig, pod.Ref){
		"force":     func(r *rig, ref pod.Ref) { r.act(eviction.Action{Kind: eviction.Stop, Pod: ref}) },
		"a dry run": func(r *rig, ref pod.Ref) { r.dryRun = true; r.finish(eviction.Finished{Pod: ref}) },
	} {
		t.Run(name, func(t *testing.T) {
			r, calls := startWithHook(t)
			ref := r.Runtime.Add("web")
			r.act(evictAfterHook(ref, eviction.MemoryAvailable), eviction.Action{Kind: eviction.Freeze, Pod: ref})
			call := <-calls
			end(r, ref)
			<-call.ended
			fake.Eventually(t, "it is thawed", func() bool { return !r.Runtime.Frozen("web") })
			r.wantHook(eviction.HookCutShort, "Low. The before-eviction hook was cut short. ")
		})
	}
}

func TestHookIsNotCalledForAPodThatHasBecomeProtected(t *testing.T) {
	r, calls := startWithHook(t)
	r.act(evictAfterHook(r.Runtime.Add("web", func(e *runtime.Entry) { e.Pod.Protected = true }), eviction.MemoryAvailable))
	if r.awaitOutcome(eviction.HookEnded); len(calls) > 0 {
		t.Errorf("the hook got %+v", <-calls)
	}
}

func TestHooksOfEvictionsByHandTakeTurnsAndHoldUpNoOther(t *testing.T) {
	r, calls := startWithHook(t)
	for i := range 9 {
		r.act(evictAfterHook(r.Runtime.Add(fmt.Sprint("job", i)), eviction.Manual))
	}
	var call hookCall
	for range 8 {
		call = <-calls
	}
	r.act(evictAfterHook(r.Runtime.Add("hog"), eviction.MemoryAvailable))
	if next := <-calls; next.UID != "hog" {
		t.Fatalf("a ninth hook runs, for %s", next.UID)
	}
	call.answer <- eviction.HookSucceeded
	if next := <-calls; !strings.HasPrefix(next.UID, "job") {
		t.Errorf("the next turn is that of %s", next.UID)
	}
}
