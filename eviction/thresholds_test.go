package eviction

import (
	"math"
	"testing"
	"time"
)

func TestValuesRoundAsTheKubeletsDo(t *testing.T) {
	for _, c := range []struct {
		value          Value
		capacity, want int64
	}{
		{Value{Quantity: gi}, 10 * gi, 1073741824},
		{Value{Fraction: 0.1}, 10 * gi, 1073741840},
		{Value{Fraction: 0.1}, 100 * gi, 10*gi + 160},
		{Value{Fraction: 0.1, Quantity: 20 * gi}, 4 << 40, 20 * gi},
		{Value{Fraction: 0.1, Quantity: 20 * gi}, 20 * gi, 2147483680},
		{Value{Fraction: 50}, math.MaxInt64, math.MaxInt64},
	} {
		if got := c.value.Of(c.capacity); got != c.want {
			t.Errorf("%+v of %d is %d, want %d", c.value, c.capacity, got, c.want)
		}
	}
}

func TestThresholdsTripAndClearToTheByte(t *testing.T) {
	for _, c := range []struct {
		signal                         Signal
		value, reclaim                 Value
		capacity, tripsBelow, clearsAt int64
	}{
		{signal: MemoryAvailable, value: Value{Fraction: 0.1}, capacity: 10 * gi, tripsBelow: 1073741840, clearsAt: 1073741840},
		{signal: NodeFsAvailable, value: Value{Quantity: gi}, reclaim: Value{Quantity: 500 * mi}, capacity: 100 * gi, tripsBelow: 1073741824, clearsAt: 1598029824},
		{signal: NodeFsAvailable, value: Value{Quantity: 100 * gi}, reclaim: Value{Quantity: 2 * gi}, capacity: 200 * gi, tripsBelow: 107374182400, clearsAt: 109521666048},
		{signal: MemoryAvailable, value: Value{Quantity: 500 * mi}, capacity: 10 * gi, tripsBelow: 524288000, clearsAt: 524288000},
		// With 1.5Gi reserved, the node trips above 9740Mi in use and the pods above 8204Mi.
		{signal: MemoryAvailable, value: Value{Quantity: 500 * mi}, capacity: 10 * gi, tripsBelow: 10*gi - 9740*mi, clearsAt: 500 * mi},
		{signal: AllocatableMemoryAvailable, value: Value{Quantity: 500 * mi}, capacity: 8704 * mi, tripsBelow: (8704 - 8204) * mi, clearsAt: 500 * mi},
		{signal: AllocatableMemoryAvailable, value: Value{Quantity: 500 * mi}, capacity: 29 * gi, tripsBelow: 29*gi - 29196*mi, clearsAt: 500 * mi},
	} {
		w := newWorld(t, c.signal, 0, 0)
		w.capacity, w.host = c.capacity, 0
		w.policy.Thresholds[0].Value, w.policy.Thresholds[0].MinimumReclaim = c.value, c.reclaim
		for _, step := range []struct {
			available int64
			want      Status
		}{{c.tripsBelow, False}, {c.tripsBelow - 1, True}, {c.clearsAt - 1, True}, {c.clearsAt, False}, {c.tripsBelow, False}} {
			w.setAvailable(step.available).run(time.Second).wantCondition(step.want)
		}
	}
}

func TestMinimumReclaimGoesOnOrSaysWhatIsLeft(t *testing.T) {
	w := newWorld(t, NodeFsAvailable, 10*gi, 9*gi, many(4, tenant{name: "pod", used: 3 * gi})...)
	w.policy.Thresholds[0].MinimumReclaim = Value{Quantity: 5 * gi}
	w.run(time.Minute).want(Evict, "pod000", "pod001")

	w = newWorld(t, NodeFsAvailable, 10*gi, 9*gi)
	w.policy.Thresholds[0].MinimumReclaim = Value{Quantity: 5 * gi}
	w.run(time.Second).setAvailable(12 * gi).run(time.Second)
	if reason := w.last.Thresholds[0].Reason; reason.Shortfall != 3*gi {
		t.Errorf("shortfall %d, want 3Gi", reason.Shortfall)
	}
}

func softWorld(t *testing.T) *world {
	return newWorld(t, MemoryAvailable, 1610612736, 1610612735, &tenant{name: "pod", used: gi}).soften(90 * time.Second)
}

func TestSoftThresholdRaisesAtOnceAndEvictsAfterItsGrace(t *testing.T) {
	w := softWorld(t).run(0)
	w.wantCondition(True)
	w.run(90*time.Second - time.Millisecond).want(Evict)
	w.run(time.Millisecond).want(Evict, "pod")
}

func TestOneClearPassResetsASoftThreshold(t *testing.T) {
	w := softWorld(t)
	w.policy.Thresholds[0].MinimumReclaim = Value{Quantity: 500 * mi} // It holds only a tripped threshold.
	w.run(80 * time.Second).setAvailable(1610612736).run(0).setAvailable(gi + 500*mi).run(89 * time.Second).want(Evict)
	w.run(time.Second).want(Evict, "pod")
}

func TestSoftThresholdWithNoGraceIsHard(t *testing.T) {
	w := softWorld(t).soften(0)
	w.tenants[0].grace = time.Minute
	if actions := w.run(time.Minute).actions; len(actions) != 1 || actions[0].Grace != 0 {
		t.Errorf("actions %+v, want a kill", actions)
	}
}

func TestConditionOutlastsItsCauseByTheTransitionPeriod(t *testing.T) {
	w := newWorld(t, PIDAvailable, 100, 99)
	w.policy.TransitionPeriod = 5 * time.Minute
	w.run(0).setAvailable(100).run(299 * time.Second).wantCondition(True)
	w.run(time.Second).wantCondition(False)
}

func TestMissingReadingNeitherKillsNorClears(t *testing.T) {
	w := softWorld(t).run(time.Second)
	w.blind = true
	w.run(time.Hour).wantCondition(True)
	w.want(Evict)

	w = newWorld(t, NodeFsAvailable, gi, 2*gi)
	w.blind = true
	w.run(time.Second).wantCondition(Unknown)
	if others := w.last.Conditions; others[0].Status != False || others[2].Status != False {
		t.Errorf("conditions %+v, want the others False", others)
	}
}

func TestStaleReadingIsUnknown(t *testing.T) {
	w := newWorld(t, MemoryAvailable, gi, mi, &tenant{name: "pod", used: 2 * gi})
	in := w.input()
	in.Summary.Memory.Time = in.Now.Add(-shortTimeout - 1)
	if _, decision := Step(w.policy, State{}, in); len(decision.Actions) > 0 || decision.Conditions[0].Status != Unknown {
		t.Errorf("decision %+v", decision)
	}
}

func TestTimersCarryOnAcrossARestartButNotALongOutage(t *testing.T) {
	w := softWorld(t).run(80 * time.Second)
	w.restart()
	w.pass(5 * time.Second)
	w.blind = true
	w.run(0).wantCondition(True)
	w.blind = false
	w.run(5*time.Second).want(Evict, "pod")

	w = softWorld(t).run(80 * time.Second)
	w.restart()
	w.pass(time.Hour)
	w.run(89 * time.Second).want(Evict)
}

func TestThresholdYieldsOnlyOnTheSameDevice(t *testing.T) {
	w := newWorld(t, NodeFsAvailable, gi, 2*gi)
	w.policy.Thresholds = append(w.policy.Thresholds, Threshold{Signal: ImageFsAvailable, Value: Value{Fraction: 0.15}, YieldsTo: NodeFsAvailable})
	w.run(0).wantCondition(False)

	in := w.input()
	in.Summary.Filesystems[1].Device++
	if _, decision := Step(w.policy, State{}, in); decision.Conditions[1].Status != True {
		t.Errorf("on a device of its own: %+v", decision.Conditions)
	}
}

func TestPaceFollowsHeadroomAndMeasuresOnlyWhenNear(t *testing.T) {
	w := newWorld(t, NodeFsAvailable, gi, 100*gi, &tenant{name: "pod", used: gi})
	if d := w.step(); d.Next != longestPause || len(d.Measure) > 0 {
		t.Errorf("far from the threshold: next %s, measure %v", d.Next, d.Measure)
	}
	if d := w.setAvailable(gi + 400*mi).step(); d.Next > 100*time.Millisecond || len(d.Measure) > 0 {
		t.Errorf("near and steady: next %s, measure %v", d.Next, d.Measure)
	}
	w.hostGrowth = 100 * mi
	if d := w.step(); len(d.Measure) != 1 {
		t.Errorf("near and declining: measure %v", d.Measure)
	}
}
