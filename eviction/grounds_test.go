package eviction

import (
	"strings"
	"testing"
	"time"
)

func (w *world) wantVerdict(code Code) *Reason {
	w.t.Helper()
	reason := w.last.Thresholds[0].Reason
	if reason == nil || reason.Code != code {
		w.t.Fatalf("after %s the verdict is %+v, want %s", w.now.Sub(boot), reason, code)
	}
	return reason
}

func TestBurstOfKeptDataAcrossTheThresholdCostsNothing(t *testing.T) {
	database := &tenant{name: "database", used: 5*gi + 16*ki, kept: 5 * gi, growth: 80 * mi}
	w := newWorld(t, NodeFsAvailable, 3*gi, 3*gi+10*mi, database).run(time.Second)
	database.growth = 0
	w.run(10 * time.Minute).want(Evict)
	w.wantCondition(True)
	w.wantVerdict(CodeTooLittleToFree)
}

func TestWriterWhoseDataStaysGoesAtTheLastSafeMoment(t *testing.T) {
	for _, rate := range []int64{600 * ki, 5 * mi, 500 * mi} {
		w := newWorld(t, NodeFsAvailable, gi, gi+mi, &tenant{name: "writer", used: gi, kept: gi, growth: rate})
		w.run(timeToUse(2*gi, rate)).want(Evict, "writer")
		reason := w.of(Evict)[0].Reason
		if latest := max(gi/minorShare, usedIn(safetyLead, rate)); w.exhausted || reason.Code != CodeRunaway || reason.Available > latest {
			t.Errorf("at %d a second: %s with %d left, want a runaway with at most %d", rate, reason.Code, reason.Available, latest)
		}
	}
}

func TestLeakerGoesAndSwingingHeapsStay(t *testing.T) {
	for _, leakerPriority := range []int32{0, 1000} {
		heaps := many(3, tenant{name: "heap", request: 100 * mi, used: 20 * mi, growth: 200 * mi, swing: 60 * mi})
		leaker := &tenant{name: "leaker", priority: leakerPriority, used: 400 * mi, growth: 16 * mi}
		w := newWorld(t, MemoryAvailable, 300*mi, 560*mi, append(heaps, leaker)...)
		if w.run(time.Minute).want(Evict, "leaker"); w.exhausted {
			t.Error("memory ran out")
		}
	}
}

func TestLeakOnTheHostIsNamedAndCostsNoPod(t *testing.T) {
	for _, c := range []struct {
		signal                Signal
		threshold, each, rate int64
	}{
		{MemoryAvailable, gi, 100 * mi, 5 * mi},
		{NodeFsAvailable, 10 * gi, mi, mi},
		{NodeFsAvailable, 10 * gi, 150 * mi, mi},
		{NodeFsAvailable, 10 * gi, 150 * mi, 100 * mi},
		{PIDAvailable, 2000, 200, 200},
	} {
		w := newWorld(t, c.signal, c.threshold, c.threshold+c.rate, many(110, tenant{name: "idle", request: gi, used: c.each})...)
		w.hostGrowth = c.rate
		w.run(min(timeToUse(c.threshold, c.rate)+2*time.Second, time.Minute)).want(Evict)
		w.want(Freeze)
		if reason := w.wantVerdict(CodeUnownedGrowth); !reason.Nobody || reason.UnownedGained < 10*c.rate {
			t.Errorf("%+v: %q, with %d gained", c, reason.Verdict, reason.UnownedGained)
		}
	}
}

func TestReliefComesOnceTheHostHasStopped(t *testing.T) {
	w := newWorld(t, MemoryAvailable, gi, gi+mi, &tenant{name: "batch", used: 500 * mi})
	w.hostGrowth = 5 * mi
	w.run(20 * time.Second).want(Evict)
	w.hostGrowth = 0
	w.run(time.Minute).want(Evict, "batch")
}

func TestSlowLeakerGoesInPlaceOfThoseWhoRankBeforeIt(t *testing.T) {
	leaker := &tenant{name: "leaker", priority: 1000, used: 100 * mi, growth: 3 * mi}
	w := newWorld(t, MemoryAvailable, gi, gi+mi, &tenant{name: "batch", used: 20 * gi}, leaker).run(longestWait / 2)
	w.wantVerdict(CodeWatching)
	w.run(longestWait).want(Evict, "leaker")
	action := w.of(Evict)[0]
	if action.Reason.Code != CodeRunaway || action.Reason.Ranking[0].Fate != FateNotTheCause || !strings.Contains(action.Why, "Mi in 1m0s.") {
		t.Errorf("%q, for %+v", action.Why, action.Reason)
	}
}

func TestBurstIntoALeadIsWatchedFirst(t *testing.T) {
	for name, c := range map[string]struct {
		lead    bool
		cache   int64
		growFor time.Duration
		evicted []string
	}{
		"cache that the kubelet counts": {lead: true, cache: 100 * mi, growFor: 5 * time.Second, evicted: []string{"job"}},
		"a burst":                       {lead: true, growFor: 5 * time.Second},
		"a leak":                        {lead: true, growFor: 7 * time.Second, evicted: []string{"job"}},
		"the operator's own threshold":  {growFor: 5 * time.Second, evicted: []string{"job"}},
	} {
		t.Run(name, func(t *testing.T) {
			job := &tenant{name: "job", used: gi, growth: 40 * mi}
			w := newWorld(t, MemoryAvailable, 300*mi, 400*mi, job)
			w.policy.Thresholds[0].Backstop, w.policy.Thresholds[0].Lead = Value{Quantity: 100 * mi}, c.lead
			w.adjust = func(in *Input) { in.Summary.Memory.ActiveCache = c.cache }
			w.run(c.growFor)
			job.growth = 0
			w.run(3*time.Second).want(Evict, c.evicted...)
		})
	}
}

func TestMarginEndsAtTheBackstop(t *testing.T) {
	w := newWorld(t, NodeFsAvailable, 2*gi, 2*gi+mi, &tenant{name: "writer", used: gi, kept: gi, growth: 50 * mi})
	w.policy.Thresholds[0].Backstop = Value{Quantity: gi}
	w.run(time.Minute).want(Evict, "writer")
	if left := w.of(Evict)[0].Reason.Available; left < gi || left > gi+gi/4 {
		t.Errorf("stopped with %d left, want a little over the backstop", left)
	}
}

func TestTerminatingPodKeepsAGraceThatCostsNothing(t *testing.T) {
	database := func() *tenant { return &tenant{name: "database", used: 40 * ki, terminating: true} }
	newWorld(t, NodeFsAvailable, gi, 900*mi, database()).run(5 * time.Minute).want(Evict)
	newWorld(t, NodeFsAvailable, gi, 900*mi, database(), &tenant{name: "large", used: gi}).run(5*time.Minute).want(Evict, "large")
}

func TestHardThresholdLeavesAGraceThatItHasNoUseFor(t *testing.T) {
	w := stubborn(t)
	w.policy.Thresholds = append(w.policy.Thresholds, Threshold{Signal: PIDAvailable, Value: Value{Quantity: 2 * w.capacity}})
	w.run(20 * time.Second).want(Stop)
}

func TestStopThatFailsIsTriedAgain(t *testing.T) {
	w := newWorld(t, MemoryAvailable, gi, 900*mi, &tenant{name: "first", used: 2 * gi, failedStops: 2}, &tenant{name: "next", used: gi})
	w.run(time.Minute).want(Evict, "first")
	if w.want(Stop, "first", "first"); !w.tenant("first").gone {
		t.Error("it is still there")
	}
}

func TestPodThatOutlivedAKillIsJudgedAfresh(t *testing.T) {
	stuck := &tenant{name: "stuck", used: 2 * gi, immortal: true}
	w := newWorld(t, MemoryAvailable, gi, 900*mi, stuck).run(2 * shortTimeout)
	w.want(Evict, "stuck")
	stuck.immortal = false
	if w.run(time.Minute).want(Evict, "stuck", "stuck"); !stuck.gone {
		t.Error("it is still there")
	}
}

func TestPartlyMeasuredPodIsNotExempt(t *testing.T) {
	failing := func(w *world) *world {
		w.adjust = func(in *Input) {
			measured := in.Summary.Pods["hider"]
			measured.Disk.Error = "a charged directory is a link"
			in.Summary.Pods["hider"] = measured
		}
		return w.run(time.Minute)
	}
	failing(newWorld(t, NodeFsAvailable, gi, 50*gi, &tenant{name: "hider", used: 2 * gi, limit: gi})).want(Evict, "hider")
	w := failing(newWorld(t, NodeFsAvailable, gi, 900*mi, &tenant{name: "hider", used: 2 * gi}))
	if w.want(Evict, "hider"); w.of(Evict)[0].Reason.Unowned != nil {
		t.Error("what belongs to no pod cannot be known")
	}
}

func TestGrowthIsRememberedAcrossARestart(t *testing.T) {
	w := newWorld(t, MemoryAvailable, gi, gi+mi, &tenant{name: "idle", used: 200 * mi})
	w.hostGrowth = 600 * ki
	w.run(time.Minute).restart()
	w.run(0).wantVerdict(CodeUnownedGrowth)
}

func TestBuildOnADiskThatIsShortAnywayMayFinish(t *testing.T) {
	build := &tenant{name: "build", growth: 2 * mi}
	newWorld(t, NodeFsAvailable, 10*gi, 5*gi, build).run(5 * time.Minute).want(Evict)
}

func TestWhatADyingRunawayTakesIsNotHeldAgainstAnother(t *testing.T) {
	storm := &tenant{name: "storm", used: 10, growth: 5000, immortal: true}
	starting := &tenant{name: "starting", used: 5, growth: 100, started: boot}
	w := newWorld(t, PIDAvailable, 200, 350, storm, starting)
	w.run(150*time.Millisecond).want(Evict, "storm")
	if !w.exhausted {
		t.Error("the storm did not take all that was left")
	}
}

func TestReliefGoesOnPastASurvivorWhoseMemoryIsTakenBack(t *testing.T) {
	stuck := &tenant{name: "stuck", priority: -1, used: 50 * mi, immortal: true}
	w := newWorld(t, MemoryAvailable, gi, gi-115*mi, stuck, &tenant{name: "next", used: 100 * mi})
	w.run(2*time.Second).want(Evict, "stuck")
	stuck.used = 0
	w.run(7*time.Second).want(Evict, "stuck", "next")
}

func TestWhatAPausedPodTookMakesNoOtherARunaway(t *testing.T) {
	for _, room := range []int64{5, 150} {
		// The storm shows no rate, as it was frozen or hit the node's limit before its second measurement.
		storm := &tenant{name: "storm", used: 340, started: boot}
		starting := &tenant{name: "starting", used: 12, growth: 150, started: boot}
		w := newWorld(t, PIDAvailable, 200, room, storm, starting)
		w.run(2 * shortestPause)
		starting.growth = 0
		w.run(2*watchPeriod).want(Evict, "storm")
	}
}
