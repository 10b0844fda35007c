package reclaim_test

import (
	"errors"
	"math"
	"testing"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/test/fake"
)

func TestLeftoversGoOnlyWhileTheCoresTargetIsNotMet(t *testing.T) {
	n := fake.Start(t, fake.Options{})
	n.Runtime.SetLeftovers(pod.Ref{Name: "stuck", UID: "stuck"}, pod.Ref{Name: "ended", UID: "ended"})
	go n.Monitor.RefreshDue.Serve(t.Context(), n.Monitor.Refresh)
	reclaim := func(target int64) {
		n.Reclaimer.Apply(eviction.Action{Kind: eviction.Reclaim, Signal: eviction.NodeFsAvailable, Target: target})
	}
	// A removal would wait for the runtime's answer.
	reclaim(1)
	if outcome := <-n.Reclaimer.Outcomes; outcome.Kind != eviction.Reclaimed || !n.Reclaimer.MayHaveGarbage() {
		t.Fatalf("the outcome is %+v", outcome)
	}
	reclaim(math.MaxInt64)
	n.Runtime.Await("Remove").Answer(errors.New("busy"))
	n.Runtime.Await("Remove").Answer(nil)
	<-n.Reclaimer.Outcomes
	if records := n.Evictor.Records(); len(records) != 1 || records[0].Name != "ended" || n.Events() != "reclaim reclaim remove-container" {
		t.Errorf("the history is %+v, and the events %q", records, n.Events())
	}
}

func TestHookThatAReloadTookAwayStillEnds(t *testing.T) {
	n := fake.Start(t, fake.Options{})
	n.Reclaimer.Apply(eviction.Action{Kind: eviction.RunHook, Signal: eviction.MemoryAvailable})
	if outcome := <-n.Reclaimer.Outcomes; outcome != (eviction.Outcome{Kind: eviction.HookEnded, Signal: eviction.MemoryAvailable}) {
		t.Errorf("the outcome is %+v", outcome)
	}
}
