package eviction

import (
	"testing"
	"time"

	"github.com/evictd/evictd/stats"
)

func withGarbage(t *testing.T, garbage, growth int64, takes time.Duration) *world {
	w := newWorld(t, NodeFsAvailable, 500*mi, 499*mi,
		&tenant{name: "bystander", used: 200 * mi}, &tenant{name: "writer", priority: 9, used: gi, growth: growth})
	w.garbage, w.reclaimTime = garbage, takes
	return w
}

func TestReclaimComesFirstAndMayBeEnough(t *testing.T) {
	w := withGarbage(t, gi, 0, 20*time.Second).run(time.Minute)
	w.want(Evict)
	w.want(Freeze)
	if reclaims := w.of(Reclaim); len(reclaims) != 1 || reclaims[0].Target != 500*mi {
		t.Errorf("reclaims %+v", reclaims)
	}
	withGarbage(t, ki, 0, time.Second).run(time.Minute).want(Evict, "bystander")
}

func TestWriterIsFrozenWhileReclaimRuns(t *testing.T) {
	w := withGarbage(t, 50*gi, gi, 2*time.Second).run(3 * time.Second)
	w.want(Freeze, "writer")
	w.want(Thaw, "writer")
	w.want(Evict)
	if w.exhausted {
		t.Error("the disk filled")
	}
}

func TestFrozenWriterIsStillTheOneToGo(t *testing.T) {
	w := withGarbage(t, ki, gi, time.Second).run(time.Minute)
	w.want(Freeze, "writer")
	w.want(Evict, "writer")
}

func TestFreezeHasALimit(t *testing.T) {
	w := withGarbage(t, 50*gi, gi, time.Hour).run(longestFreeze - shortestPause)
	w.want(Evict)
	w.run(time.Second).want(Evict, "writer")
	if w.exhausted {
		t.Error("the disk filled")
	}
}

func TestWriterThatCannotBeFrozenIsNotWaitedFor(t *testing.T) {
	w := withGarbage(t, 50*gi, gi, time.Hour)
	w.cannotHold = true
	if w.run(time.Second).want(Evict, "writer"); w.exhausted {
		t.Error("the disk filled")
	}
}

func TestUnexplainedDropIsMeasuredBeforeAnyKill(t *testing.T) {
	hog := &tenant{name: "hog", priority: 9, used: 5 * gi, growth: 20 * mi, unmeasured: true}
	w := newWorld(t, NodeFsAvailable, 2*gi, gi, &tenant{name: "bystander", used: 1100 * mi}, hog)
	w.run(10 * time.Second).want(Evict)
	if measure := w.last.Measure; len(measure) != 1 || measure[0].MaxAge != 0 {
		t.Errorf("measure %+v, want an urgent request", measure)
	}
	hog.unmeasured = false
	w.run(time.Minute).want(Evict, "hog")
}

func TestPodThatIsSlowToMeasureIsFrozenBeforeTheDiskFills(t *testing.T) {
	hog := &tenant{name: "hog", priority: 9, used: 5 * gi, growth: gi, unmeasured: true}
	w := newWorld(t, NodeFsAvailable, 500*mi, 499*mi, &tenant{name: "idle", used: 300 * mi}, hog).run(2 * time.Second)
	w.want(Freeze, "hog")
	hog.unmeasured = false
	if w.run(time.Minute).want(Evict, "hog"); w.exhausted {
		t.Error("the disk filled")
	}
}

func TestMeasuredHogIsNotKeptWaitingByAPodWithoutStatistics(t *testing.T) {
	for _, other := range []*tenant{{name: "slow", priority: -9, unmeasured: true}, {name: "broken", priority: -9, unreadable: true}} {
		newWorld(t, MemoryAvailable, 500*mi, 499*mi, other, &tenant{name: "hog", used: gi, growth: 100 * mi}).run(reactionTime+secondLook).want(Evict, "hog")
	}
	w := newWorld(t, MemoryAvailable, 500*mi, 499*mi, &tenant{name: "hung", priority: -9, unmeasured: true}, &tenant{name: "steady-hog", used: gi})
	w.run(longTimeout+time.Second).want(Evict, "steady-hog")
}

func TestTwoHogsAreBothStoppedInTime(t *testing.T) {
	w := newWorld(t, MemoryAvailable, 500*mi, 520*mi, append(many(2, tenant{name: "hog", priority: 9, used: 10 * mi, growth: gi}),
		many(5, tenant{name: "small", used: 100 * mi})...)...)
	if w.run(time.Minute).want(Evict, "hog000", "hog001"); w.exhausted {
		t.Error("memory ran out")
	}
}

func TestBurstThatIsOverDoesNotCostALargerPod(t *testing.T) {
	tenants := func() []*tenant {
		return []*tenant{{name: "burst", used: 2 * gi}, {name: "database", priority: 9, used: 60 * gi}}
	}
	w := newWorld(t, NodeFsAvailable, 5*gi, 4*gi, tenants()...)
	w.pastDecline = 2 * gi
	w.run(1500 * time.Millisecond).want(Evict)
	if reason := w.last.Thresholds[0].Reason; reason.Nobody {
		t.Errorf("settled on nobody: %s", reason.Verdict)
	}
	w.pastDecline = 0
	w.run(time.Second).want(Evict, "burst")

	w = newWorld(t, NodeFsAvailable, 5*gi, 4*gi, tenants()...)
	w.hostGrowth = 3 * gi
	w.run(time.Second).want(Evict)
}

func TestVictimWithNextToNothingToGiveBackIsNotWaitedFor(t *testing.T) {
	w := newWorld(t, NodeFsAvailable, gi, 900*mi, &tenant{name: "writer", used: gi + 4*ki, kept: gi, growth: 200 * mi, holdsOn: true})
	for len(w.of(Evict)) == 0 && !w.exhausted {
		w.run(shortestPause)
	}
	if w.run(100 * time.Millisecond); len(w.finished) != 1 {
		t.Errorf("finished %+v", w.finished)
	}
}

func TestOneBurstDoesNotOutweighPriority(t *testing.T) {
	burst := func(lasts time.Duration) *world {
		service := &tenant{name: "service", priority: 1000, used: 3 * gi, growth: 300 * mi}
		w := newWorld(t, MemoryAvailable, gi, gi-mi, &tenant{name: "batch", used: 2 * gi}, service)
		w.sudden = true
		w.run(lasts)
		service.growth = 0
		return w.run(2 * watchPeriod)
	}
	burst(200*time.Millisecond).want(Evict, "batch")
	burst(time.Second).want(Evict, "batch")
	burst(5*time.Second).want(Evict, "service")
}

func TestThresholdThatSettlesOnNobodyDoesNotHoldUpAnother(t *testing.T) {
	w := newWorld(t, NodeFsAvailable, 10*gi, 9*gi, &tenant{name: "hog", used: 5 * gi, walkTime: 150 * time.Millisecond})
	w.policy.Thresholds = append(w.policy.Thresholds, Threshold{Signal: ImageFsAvailable, Value: Value{Quantity: 20 * gi}})
	w.run(2*time.Second).want(Evict, "hog")
}

func TestFrozenHogWithALargeTreeIsEvictedWhenTheHoldEnds(t *testing.T) {
	w := withGarbage(t, 50*gi, gi, time.Hour)
	w.tenant("writer").walkTime = 2 * time.Second
	if w.run(5*time.Second).want(Evict, "writer"); w.exhausted {
		t.Error("the disk filled")
	}
}

func TestNewGarbageIsReclaimedAtOnce(t *testing.T) {
	w := withGarbage(t, gi, 0, time.Second).run(2 * time.Second)
	w.garbage = gi
	w.setAvailable(499 * mi).run(2 * time.Second).want(Evict)
}

func TestReclaimThatLeftGarbageIsRepeatedBeforeAnyEviction(t *testing.T) {
	w := withGarbage(t, gi, 0, time.Hour).run(time.Second)
	w.outcomes = []Outcome{{Kind: Reclaimed, More: true}}
	if w.run(5 * time.Second).want(Evict); len(w.of(Reclaim)) != 2 {
		t.Errorf("reclaims %+v", w.of(Reclaim))
	}
}

func TestPodsThatKeepStartingDoNotPutOffADecision(t *testing.T) {
	newcomer := &tenant{name: "newcomer", unmeasured: true}
	w := newWorld(t, MemoryAvailable, gi, 900*mi, &tenant{name: "hog", used: gi}, newcomer).run(0)
	w.adjust = func(in *Input) { in.Summary.Pods["newcomer"] = stats.Pod{Tracked: in.Now + 1} }
	w.run(reactionTime+secondLook).want(Evict, "hog")
}

func TestPodThatHasJustStartedIsNotBlamedForAnothersBurst(t *testing.T) {
	for _, startUp := range []int64{12, 60} {
		w := newWorld(t, PIDAvailable, 200, 115, &tenant{name: "starter", used: 12}, &tenant{name: "greedy", used: 227})
		in := w.input()
		in.Summary.PIDs.Decline = stats.Trend{Known: true, Sustained: 182}
		starter := in.Summary.Pods["starter"]
		starter.Tasks.Growth.Sustained = startUp
		in.Summary.Pods["starter"] = starter
		if w.state, w.last = Step(w.policy, w.state, in); len(w.last.Actions) > 0 {
			t.Errorf("with both bursts over: %+v", w.last.Actions)
		}
		w.run(time.Second).want(Evict, "greedy")
	}
}

func TestNoChoiceAmongSomeOfThePods(t *testing.T) {
	w := newWorld(t, MemoryAvailable, gi, 900*mi, &tenant{name: "local", used: gi, priority: 1}, &tenant{name: "container", used: gi, gone: true})
	w.morePods = true
	w.run(5 * time.Second).want(Evict)
	w.morePods, w.tenant("container").gone = false, false
	w.run(time.Second).want(Evict, "container")
}

func TestCollectionMayComeBeforeTheCondition(t *testing.T) {
	for name, c := range map[string]struct {
		garbage      int64
		takes, until time.Duration
	}{
		"enough":     {gi, 3 * time.Second, time.Minute},
		"too little": {ki, 3 * time.Second, 3 * time.Second},
		"slow":       {gi, 20 * time.Second, watchPeriod},
	} {
		t.Run(name, func(t *testing.T) {
			w := withGarbage(t, c.garbage, 0, c.takes)
			w.policy.CollectBeforeCondition, w.policy.TransitionPeriod = true, 5*time.Minute
			w.run(c.until - time.Millisecond).wantCondition(False)
			w.want(Evict)
			if c.until < time.Minute {
				w.run(time.Second).wantCondition(True)
			}
		})
	}
}

func TestRunawayRaisesTheConditionDuringCollection(t *testing.T) {
	w := withGarbage(t, 50*gi, gi, time.Hour)
	w.policy.CollectBeforeCondition, w.policy.TransitionPeriod = true, 5*time.Minute
	for len(w.of(Evict)) == 0 {
		w.run(shortestPause)
	}
	w.wantCondition(True)
}
