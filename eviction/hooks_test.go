package eviction

import (
	"testing"
	"time"
)

func hookedWorld(t *testing.T, signal Signal, growth int64) *world {
	w := newWorld(t, signal, 10*gi, 9*gi, &tenant{name: "hog", used: 5 * gi, growth: growth})
	w.policy.ReclaimHooks = []Signal{signal}
	return w
}

func TestSoftThresholdWaitsForTheReclaimHook(t *testing.T) {
	for available, victims := range map[int64][]string{11 * gi: nil, 9 * gi: {"hog"}} {
		w := hookedWorld(t, MemoryAvailable, 0).soften(time.Second).run(time.Minute)
		w.want(Evict)
		w.outcomes = []Outcome{{Kind: HookEnded, Signal: MemoryAvailable}}
		w.step()
		w.pass(time.Millisecond)
		w.setAvailable(available).run(time.Second).want(Evict, victims...)
		if runs := w.of(RunHook); len(runs) != 1 || runs[0].Target != 10*gi {
			t.Errorf("ran %+v, want one run", runs)
		}
	}
}

func TestHookThatHangsDelaysNoHardKill(t *testing.T) {
	for signal, growth := range map[Signal]int64{MemoryAvailable: 0, PIDAvailable: 0, NodeFsAvailable: 100 * mi} {
		w := hookedWorld(t, signal, growth)
		w.run(reactionTime + secondLook)
		w.want(RunHook, "")
		w.want(Evict, "hog")
	}
}

func TestHookCountsAsCollectionOnADiskThatIsNotFilling(t *testing.T) {
	w := hookedWorld(t, NodeFsAvailable, 0)
	w.run(2*reactionTime - time.Millisecond).want(Evict)
	w.run(time.Millisecond).want(Evict, "hog")
}
