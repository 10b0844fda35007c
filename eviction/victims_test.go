package eviction

import (
	"strings"
	"testing"
	"time"
)

func TestGraceIsTheLesserOfThePodsAndTheMaximum(t *testing.T) {
	for maximum, want := range map[time.Duration]time.Duration{-1: time.Minute, 20 * time.Second: 20 * time.Second, time.Hour: time.Minute, 0: 0} {
		w := newWorld(t, MemoryAvailable, gi, gi-1, &tenant{name: "pod", used: gi, grace: time.Minute}).soften(time.Second)
		w.policy.MaxPodGrace = maximum
		if got := w.run(time.Second).of(Evict)[0].Grace; got != want {
			t.Errorf("maximum %s: grace %s, want %s", maximum, got, want)
		}
	}
}

// stubborn returns a world whose first pod has just been given 30 s, and ignores that.
func stubborn(t *testing.T) *world {
	w := newWorld(t, MemoryAvailable, gi, gi-1,
		&tenant{name: "stubborn", used: 2 * gi, grace: time.Hour, ignoresTerm: true}, &tenant{name: "other", used: gi},
	).soften(time.Second)
	w.policy.Thresholds = append(w.policy.Thresholds, Threshold{Signal: MemoryAvailable, Value: Value{Quantity: 100 * mi}})
	w.run(time.Second).want(Evict, "stubborn")
	return w
}

func TestVictimIsKilledWhenItsGraceRunsOut(t *testing.T) {
	w := stubborn(t).run(30*time.Second - time.Millisecond)
	w.want(Stop)
	w.run(time.Minute).want(Stop, "stubborn")
	w.want(Evict, "stubborn")
}

func TestHardThresholdCutsGraceShort(t *testing.T) {
	w := stubborn(t).run(time.Second).setAvailable(99 * mi).run(0)
	if stops := w.of(Stop); len(stops) != 1 || stops[0].Grace != 0 || !strings.Contains(stops[0].Why, "cut short") {
		t.Fatalf("stops %+v", stops)
	}
	w.run(time.Minute).want(Evict, "stubborn")
}

func TestRestartResumesAnEvictionWithWhatIsLeftOfItsGrace(t *testing.T) {
	w := stubborn(t).run(10 * time.Second)
	w.restart()
	w.run(time.Minute).want(Evict, "stubborn")
	if stops := w.of(Stop); len(stops) != 2 || stops[0].Grace != 20*time.Second || stops[1].Grace != 0 {
		t.Errorf("stops %+v, want one with 20s and then a kill", stops)
	}
}

func TestTerminatingPodIsReliefUnderSoftAndFirstUnderHard(t *testing.T) {
	tenants := func() []*tenant {
		return []*tenant{{name: "first-in-rank", used: 5 * gi}, {name: "leaving", priority: 9, used: gi, terminating: true}}
	}
	newWorld(t, MemoryAvailable, gi, 900*mi, tenants()...).soften(time.Second).run(time.Minute).want(Evict)
	newWorld(t, MemoryAvailable, gi, 900*mi, tenants()...).run(time.Minute).want(Evict, "leaving")
}

func TestVictimThatCannotDieIsPassedAfterADeadline(t *testing.T) {
	w := newWorld(t, MemoryAvailable, gi, 900*mi, &tenant{name: "stuck", used: 2 * gi, immortal: true}, &tenant{name: "next", used: gi})
	w.run(shortTimeout-time.Millisecond).want(Evict, "stuck")
	w.run(time.Minute).want(Evict, "stuck", "next")
	if !w.finished[0].Survived || w.finished[1].Survived {
		t.Errorf("finished %+v", w.finished)
	}
}

func TestEvictionsThatDoNotHelpBackOff(t *testing.T) {
	w := newWorld(t, MemoryAvailable, gi, 900*mi, many(8, tenant{name: "pod", used: gi, holdsOn: true})...)
	if evicted := len(w.run(2 * time.Minute).of(Evict)); evicted != 5 {
		t.Errorf("%d evictions in two minutes, want 5: at once, and after pauses of 0, 10, 20 and 40 s", evicted)
	}
}

func TestWhatStaysIsNoRelief(t *testing.T) {
	newWorld(t, MemoryAvailable, gi, 900*mi, &tenant{name: "tmpfs", used: 5 * gi, kept: 5 * gi}, &tenant{name: "heap", priority: 9, used: gi}).
		run(time.Minute).want(Evict, "heap")
}

func TestNoBystanderPaysForWhatAWriterLeftBehind(t *testing.T) {
	w := newWorld(t, NodeFsAvailable, gi, gi+mi,
		&tenant{name: "bystander", used: 500 * mi}, &tenant{name: "writer", priority: 9, used: gi, kept: gi, growth: 200 * mi})
	w.run(10*time.Minute).want(Evict, "writer")
	w.wantCondition(True)

	w.tenant("bystander").growth = 500 * mi
	w.run(time.Second).want(Evict, "writer", "bystander")
}

func TestWhatWasLeftBehindIsNotBlamedForAWriterThatGoesOn(t *testing.T) {
	next := &tenant{name: "next", priority: 9, used: mi, kept: mi}
	w := newWorld(t, NodeFsAvailable, gi, gi+mi,
		&tenant{name: "bystander", used: 5 * gi}, next, &tenant{name: "writer", priority: 9, used: gi, kept: gi, growth: 200 * mi})
	w.run(time.Minute).wantVerdict(CodeLeftBehind)

	next.growth = 2 * mi
	w.run(2 * watchPeriod).wantVerdict(CodeKeptGrowth)
	w.run(5*time.Minute).want(Evict, "writer", "next")
	w.wantVerdict(CodeLeftBehind)
}

func TestPodOverItsOwnLimitGoesWithNoPressure(t *testing.T) {
	tenants := func() []*tenant {
		return []*tenant{
			{name: "over", used: gi + 1, limit: gi},
			{name: "at", used: gi, limit: gi},
			{name: "also-over", used: 3 * gi, limit: gi},
			{name: "critical", priority: 2_000_000_000, used: 2 * gi, limit: gi},
			{name: "unreadable", used: 2 * gi, limit: gi, unreadable: true},
		}
	}
	w := newWorld(t, NodeFsAvailable, gi, 100*gi, tenants()...).run(time.Minute)
	w.want(Evict, "also-over", "over")
	w.wantCondition(False)
	if signal := w.of(Evict)[0].Signal; signal != PodStorageLimit {
		t.Errorf("signal %s", signal)
	}

	w = newWorld(t, NodeFsAvailable, gi, 100*gi, tenants()...)
	w.policy.IgnoreStorageLimits = true
	w.run(time.Minute).want(Evict)
}

func TestDryRunNamesTheVictimOnceAndNoOther(t *testing.T) {
	w := newWorld(t, NodeFsAvailable, gi, gi+mi, &tenant{name: "bystander", used: 500 * mi}, &tenant{name: "hog", priority: 9, used: gi, growth: 500 * mi})
	w.policy.DryRun, w.garbage = true, mi
	w.run(time.Minute).want(Evict, "hog")
	if len(w.actions) != 1 {
		t.Errorf("actions %+v, want only the one", w.actions)
	}

	w.restart()
	w.policy.DryRun, w.garbage = false, 0
	w.run(time.Second).want(Evict, "hog", "hog")
}

func TestVictimThatGivesBackSlowlyIsWaitedFor(t *testing.T) {
	newWorld(t, NodeFsAvailable, 10*gi, gi, &tenant{name: "large", used: 20 * gi, drainRate: 500 * mi}, &tenant{name: "other", used: 10 * gi}).
		run(time.Minute).want(Evict, "large")
}

func TestVictimWhoseFilesHaveYetToGoIsWaitedForUnlessTheDiskFills(t *testing.T) {
	stuck := func() *world {
		return newWorld(t, NodeFsAvailable, 10*gi, 8*gi, &tenant{name: "large", used: 20 * gi, drainRate: 1}, &tenant{name: "other", used: 10 * gi})
	}
	w := stuck()
	w.run(longTimeout-time.Second).want(Evict, "large")
	w.run(3*time.Second).want(Evict, "large", "other")

	w = stuck().run(2 * shortTimeout)
	w.tenant("other").growth = gi
	if w.run(watchPeriod).want(Evict, "large", "other"); w.exhausted {
		t.Error("the disk has filled")
	}
}

func TestWriterToAKeptDirectoryIsNotSparedAtOthersCost(t *testing.T) {
	for _, request := range []int64{0, 100 * gi} {
		writer := &tenant{name: "writer", request: request, used: 20 * gi, kept: 20 * gi, growth: 50 * mi}
		idle := many(4, tenant{name: "idle", priority: 1000, request: request, used: gi})
		newWorld(t, NodeFsAvailable, 10*gi, 10*gi+mi, append(idle, writer)...).run(10*time.Minute).want(Evict, "writer")
	}
}

func TestWhatAWriterLeftIsRememberedUntilTheDiskHasRoom(t *testing.T) {
	for room, victims := range map[int64][]string{4 * ki: {"writer"}, 5 * gi: {"writer", "idle"}} {
		w := newWorld(t, NodeFsAvailable, 10*gi, 10*gi+mi,
			&tenant{name: "idle", used: 12 * gi}, &tenant{name: "writer", used: 20 * gi, kept: 20 * gi, growth: 50 * mi})
		w.run(5*time.Minute).want(Evict, "writer")
		freed := 10*gi + room - w.available()
		w.host -= freed
		w.run(time.Minute)
		w.host += freed
		w.run(time.Minute).want(Evict, victims...)
	}
}

func TestManyWritersToKeptDirectoriesAreStoppedInTime(t *testing.T) {
	w := newWorld(t, NodeFsAvailable, 500*mi, 501*mi, many(12, tenant{name: "writer", used: gi, kept: gi, growth: 30 * mi})...)
	if w.run(20 * time.Second); len(w.of(Evict)) != 12 || w.exhausted {
		t.Errorf("%d of 12 evicted; the disk filled: %t", len(w.of(Evict)), w.exhausted)
	}
}

func TestWhatAWriterLeftDoesNotExcuseASlowLeaker(t *testing.T) {
	w := newWorld(t, NodeFsAvailable, 100*mi, 101*mi,
		&tenant{name: "leaker", priority: 9, used: gi, growth: 900 * ki}, &tenant{name: "writer", used: 20 * gi, kept: 20 * gi, growth: 50 * mi})
	if w.run(3*time.Minute).want(Evict, "writer", "leaker"); w.exhausted {
		t.Error("the disk filled")
	}
}
