package evictor_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/evictor"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/jsonfile"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/test/fake"
)

var errDown = errors.New("the daemon is down")

// rig plays the core by hand.
type rig struct {
	*fake.Node
	t        *testing.T
	dryRun   bool
	outcomes []eviction.OutcomeKind
}

func start(t *testing.T, options fake.Options) *rig { return &rig{Node: fake.Start(t, options), t: t} }

func (r *rig) apply(decision eviction.Decision) {
	r.Evictor.Apply(&r.State, decision, r.dryRun)()
	r.Evictor.Checkpoint(&r.State, false, false)
}

func (r *rig) act(actions ...eviction.Action) { r.apply(eviction.Decision{Actions: actions}) }
func (r *rig) finish(finished eviction.Finished) {
	r.apply(eviction.Decision{Finished: []eviction.Finished{finished}})
}

func evict(ref pod.Ref, signal eviction.Signal, grace time.Duration) eviction.Action {
	return eviction.Action{Kind: eviction.Evict, Pod: ref, Signal: signal, Grace: grace, Why: "Low. ", Reason: &eviction.Reason{}}
}

func (r *rig) heard(kind eviction.OutcomeKind) bool {
	var input eviction.Input
	r.Evictor.Feed(&input)
	for _, outcome := range input.Outcomes {
		r.outcomes = append(r.outcomes, outcome.Kind)
	}
	return slices.Contains(r.outcomes, kind)
}

func (r *rig) awaitOutcome(kind eviction.OutcomeKind) {
	r.t.Helper()
	fake.Eventually(r.t, "the core hears "+string(kind), func() bool { return r.heard(kind) })
}

func (r *rig) stored() []evictor.Eviction {
	r.t.Helper()
	r.Evictor.Checkpoint(&r.State, true, false)
	checkpoint, err := jsonfile.Read[struct{ Underway []evictor.Eviction }](r.Dir+"/checkpoint.json", 1)
	fake.Check(r.t, err)
	return checkpoint.Underway
}

// awaitPhase waits until the one stored eviction is in the phase, or for "" until there is none.
func (r *rig) awaitPhase(phase evictor.Phase) {
	r.t.Helper()
	fake.Eventually(r.t, fmt.Sprintf("the phase is %q", phase), func() bool {
		stored := r.stored()
		return phase == "" && len(stored) == 0 || len(stored) == 1 && stored[0].Phase == phase && phase != ""
	})
}

func (r *rig) awaitKillAndEnd(name string) {
	r.t.Helper()
	fake.Eventually(r.t, name+" is killed", func() bool { return r.Runtime.Killed(name) })
	r.Runtime.End(name)
}

func supervised(entry *runtime.Entry) { entry.Supervised = true }

func TestEvictionGoesThroughEveryPhaseAndIsRecordedOnce(t *testing.T) {
	r := start(t, fake.Options{})
	ref := r.Runtime.Add("web")
	ask := evict(ref, eviction.MemoryAvailable, time.Hour)
	ask.Ask = true
	r.act(ask)
	call := r.Runtime.Await("Stop")
	if r.awaitPhase(evictor.Asking); call.Grace != time.Hour || r.Events() != "" || len(r.Evictor.Records()) > 0 {
		t.Errorf("before the budget's answer to %+v, the events are %q", call, r.Events())
	}
	call.Answer(nil)
	r.awaitOutcome(eviction.Accepted)
	if r.awaitPhase(evictor.Terminating); r.Runtime.Killed("web") {
		t.Error("the pod has lost its grace")
	}

	r.act(eviction.Action{Kind: eviction.Stop, Pod: ref, Why: "Over. "})
	r.awaitPhase(evictor.Killing)
	r.awaitKillAndEnd("web")
	r.awaitOutcome(eviction.Stopped)
	r.awaitPhase(evictor.Confirming)
	if call = r.Runtime.Await("Stop"); !call.Stopped || call.Grace != 0 || call.ID != "web" || !call.Disrupted {
		t.Errorf("the confirmation is %+v", call)
	}
	call.Answer(nil)
	if r.awaitPhase(evictor.Removing); r.heard(eviction.Removed) {
		t.Error("the core hears of a removal that has not been made")
	}
	r.Runtime.Await("Remove").Answer(nil)
	r.awaitOutcome(eviction.Removed)
	r.finish(eviction.Finished{Pod: ref})
	r.awaitPhase("")
	if records := r.Evictor.Records(); len(records) != 1 || records[0].Message != "Low. Over. " || r.Events() != "evicting evicted" {
		t.Errorf("the history is %+v, and the events %q", records, r.Events())
	}
}

func TestSupervisedPodsRuntimeIsToldBeforeTheKill(t *testing.T) {
	r := start(t, fake.Options{})
	r.act(evict(r.Runtime.Add("web", supervised), eviction.PodStorageLimit, 0))
	call := r.Runtime.Await("Stop")
	if call.Stopped || call.Disrupted {
		t.Errorf("a pod over its own limit is stopped with %+v", call)
	}
	call.Annotate("Noted. ")
	call.Answer(nil)
	r.awaitKillAndEnd("web")
	if r.awaitOutcome(eviction.Stopped); r.Evictor.Records()[0].Message != "Low. Noted. " {
		t.Errorf("the record is %+v", r.Evictor.Records())
	}
}

func TestDeniedPodIsLeftAloneUnlessAHardThresholdNeedsIt(t *testing.T) {
	for _, overruled := range []bool{false, true} {
		r := start(t, fake.Options{})
		ref := r.Runtime.Add("web")
		ask := evict(ref, eviction.MemoryAvailable, time.Hour)
		ask.Ask = true
		r.act(ask)
		r.Runtime.Await("Stop").Answer(errors.New("no budget"))
		if r.awaitOutcome(eviction.Refused); overruled {
			r.act(eviction.Action{Kind: eviction.Stop, Pod: ref})
			r.awaitKillAndEnd("web")
			continue
		}
		r.finish(eviction.Finished{Pod: ref, Refused: true})
		r.awaitPhase("")
		if r.Stop(); r.Runtime.Killed("web") || len(r.Evictor.Records()) > 0 || r.Events() != "declined" {
			t.Errorf("the history is %+v, and the events %q", r.Evictor.Records(), r.Events())
		}
	}
}

func TestPodThatHasBecomeProtectedIsNeverTouched(t *testing.T) {
	r := start(t, fake.Options{})
	ref := r.Runtime.Add("web", func(entry *runtime.Entry) { entry.Pod.Protected = true })
	r.act(evict(ref, eviction.MemoryAvailable, 0))
	r.finish(eviction.Finished{Pod: ref, Survived: true})
	// A call to the runtime would wait for an answer, and keep the record.
	if r.awaitPhase(""); r.Runtime.Killed("web") {
		t.Error("the pod was killed")
	}
}

func TestFailingDaemonIsAskedAgainAcrossARestart(t *testing.T) {
	for failure, acknowledged := range map[error]bool{errDown: false, runtime.AcknowledgedError{Err: errDown}: true} {
		r := start(t, fake.Options{})
		ref := r.Runtime.Add("web")
		r.act(evict(ref, eviction.NodeFsAvailable, 0))
		r.awaitKillAndEnd("web")
		r.Runtime.Await("Stop").Answer(failure)
		r.awaitOutcome(eviction.Removed)
		r.finish(eviction.Finished{Pod: ref})
		r.Runtime.Await("Stop")
		r.stored()
		r.Stop()

		r = start(t, fake.Options{Dir: r.Dir})
		r.act()
		call := r.Runtime.Await("Stop")
		if call.ID != "web" || call.Acknowledged != acknowledged {
			t.Errorf("after %T the stop is %+v", failure, call)
		}
		call.Answer(nil)
		r.Runtime.Await("Remove").Answer(errDown)
		r.Runtime.Await("Remove").Answer(nil)
		if r.awaitPhase(""); len(r.Evictor.Records()) != 1 || r.Events() != "" {
			t.Errorf("the history is %+v, and the events %q", r.Evictor.Records(), r.Events())
		}
	}
}

func TestDaemonThatWasDownAtTheKillIsNotTakenToKnowOfItAfterACrash(t *testing.T) {
	for _, down := range []bool{true, false} {
		r := start(t, fake.Options{})
		ref := r.Runtime.Add("web")
		r.Runtime.SetStatus(runtime.Status{Stale: down})
		r.act(evict(ref, eviction.Manual, 0))
		r.awaitKillAndEnd("web")
		r.finish(eviction.Finished{Pod: ref})
		r.Stop()

		r = start(t, fake.Options{Dir: r.Dir})
		if r.act(); r.Runtime.Await("Stop").Acknowledged == down {
			t.Errorf("down is %v, and so is acknowledged", down)
		}
	}
}

func TestDryRunDoesNothingAndEndsWhatHadBegun(t *testing.T) {
	r := start(t, fake.Options{KeepsDown: true})
	begun := r.Runtime.Add("real")
	r.act(evict(begun, eviction.MemoryAvailable, 0))
	r.awaitKillAndEnd("real")
	r.Runtime.Await("KeepDown")
	r.Runtime.Await("Stop")

	r.dryRun = true
	pretended := r.Runtime.Add("pretended", supervised)
	r.apply(eviction.Decision{Finished: []eviction.Finished{{Pod: begun}}, Actions: []eviction.Action{evict(pretended, eviction.MemoryAvailable, 0)}})
	fake.Eventually(t, "the first is left alone", func() bool { return len(r.stored()) == 1 })
	r.dryRun = false
	r.finish(eviction.Finished{Pod: pretended})
	r.awaitPhase("")
	if records := r.Evictor.Records(); r.Runtime.Killed("pretended") || len(records) != 2 || records[0].DryRun || !records[1].DryRun {
		t.Errorf("the history is %+v", records)
	}
}

func TestFrozenVictimIsThawedWhenADryRunTakesOver(t *testing.T) {
	r := start(t, fake.Options{})
	ref := r.Runtime.Add("web")
	if r.act(eviction.Action{Kind: eviction.Freeze, Pod: ref}); !r.Runtime.Frozen("web") {
		t.Fatal("the pod was not frozen")
	}
	r.dryRun = true
	r.act(evict(ref, eviction.MemoryAvailable, 0))
	if r.finish(eviction.Finished{Pod: ref}); r.Runtime.Frozen("web") {
		t.Error("the pod stays frozen")
	}
}

func TestPodThatEndsInItsGraceIsClearedAwayHoweverSoonTheCoreFinishes(t *testing.T) {
	for range 20 {
		r := start(t, fake.Options{})
		ref := r.Runtime.Add("web")
		r.act(evict(ref, eviction.MemoryAvailable, time.Hour))
		r.Runtime.Await("Stop").Answer(errDown)
		r.Runtime.End("web")
		for heard := false; !heard; { // Without a pause, so as to come before the worker's next move.
			heard = r.heard(eviction.Stopped)
		}
		r.finish(eviction.Finished{Pod: ref})
		r.Runtime.Await("Stop").Answer(nil)
		r.Runtime.Await("Remove").Answer(nil)
	}
}

func TestKillIsKeptDownAfterARestartThoughTheDaemonIsDown(t *testing.T) {
	r := start(t, fake.Options{KeepsDown: true})
	ref := r.Runtime.Add("web", supervised)
	r.Evictor.Apply(&r.State, eviction.Decision{Actions: []eviction.Action{evict(ref, eviction.MemoryAvailable, 0)}}, false)
	r.Stop()
	stored, err := jsonfile.Read[struct{ Underway []evictor.Eviction }](r.Dir+"/checkpoint.json", 1)
	if err != nil || len(stored.Underway) != 1 || !stored.Underway[0].Killed {
		t.Fatalf("before the kill, the checkpoint has %+v, %v", stored, err)
	}

	r = start(t, fake.Options{Dir: r.Dir, KeepsDown: true})
	r.Runtime.SetStatus(runtime.Status{Err: errDown, Stale: true})
	r.act()
	r.Runtime.Await("KeepDown")
}

func TestPodThatFailsItsLastCheckIsNotKeptDown(t *testing.T) {
	r := start(t, fake.Options{KeepsDown: true})
	ref := r.Runtime.Add("web", func(entry *runtime.Entry) { entry.Recheck = func() error { return errors.New("vital") } })
	r.act(evict(ref, eviction.MemoryAvailable, 0))
	r.finish(eviction.Finished{Pod: ref, Survived: true})
	if r.awaitPhase(""); r.Runtime.Killed("web") {
		t.Error("the pod was killed")
	}
}

func TestOneStepMayFinishAnEvictionAndActOnTheSamePod(t *testing.T) {
	for kind, want := range map[eviction.ActionKind]int{eviction.Evict: 2, eviction.Stop: 1} {
		r := start(t, fake.Options{})
		ref := r.Runtime.Add("web")
		again := evict(ref, eviction.MemoryAvailable, 0)
		r.act(again)
		again.Kind = kind
		r.apply(eviction.Decision{Finished: []eviction.Finished{{Pod: ref, Survived: true}}, Actions: []eviction.Action{again}})
		if records := r.Evictor.Records(); len(records) != want || len(r.Evictor.Leaving()) != want-1 {
			t.Errorf("with %s the history is %+v", kind, records)
		}
	}
}

func TestRejectedPodIsKeptDownAndDeletedButNotInTheHistory(t *testing.T) {
	r := start(t, fake.Options{KeepsDown: true}).run()
	r.Evictor.Reject(r.Runtimes.All[0], pod.Pod{Ref: pod.Ref{Name: "late", UID: "late"}}, "Rejected. ")
	keeping := r.Runtime.Await("KeepDown")
	r.Runtime.Await("Stop").Answer(errDown)
	call := r.Runtime.Await("Stop")
	if warnings := r.Evictor.Warnings(); call.Message != "Rejected. " || !r.Evictor.KeptDown("late") || len(warnings) != 1 {
		t.Errorf("the stop is %+v, and the warnings %q", call, warnings)
	}
	call.Answer(nil)
	r.Runtime.Await("Remove").Answer(nil)
	keeping.Answer(nil)
	fake.Eventually(t, "the pod is forgotten", func() bool { return !r.Evictor.KeptDown("late") })
	if records := r.Evictor.Records(); len(records) > 0 {
		t.Errorf("the history is %+v", records)
	}
}

// run leaves the core's part to the controller.
func (r *rig) run() *rig {
	r.Run()
	return r
}
