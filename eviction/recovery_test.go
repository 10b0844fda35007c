package eviction

import (
	"slices"
	"testing"
	"time"

	"github.com/evictd/evictd/stats"
)

// raisedWorld has just had its threshold met. Its capacity is 200Gi.
func raisedWorld(t *testing.T, threshold int64) *world {
	w := newWorld(t, NodeFsAvailable, threshold, threshold-1)
	w.policy.TransitionPeriod, w.policy.RecoveryPeriod = 5*time.Minute, 30*time.Second
	return w.run(0)
}

func TestConditionClearsEarlyOnlyFarFromItsThreshold(t *testing.T) {
	for _, c := range []struct{ threshold, reclaim, far int64 }{
		{10 * gi, 0, 20 * gi},
		{10 * gi, 5 * gi, 25 * gi},
		{120 * gi, 0, 140 * gi},
		{196 * gi, 0, 197 * gi},
	} {
		w := raisedWorld(t, c.threshold)
		w.policy.Thresholds[0].MinimumReclaim.Quantity = c.reclaim
		w.setAvailable(c.far - 1).run(time.Minute).wantCondition(True)
		w.setAvailable(c.far).run(30*time.Second - 1).wantCondition(True)
		w.run(1).wantCondition(False)
		if !w.setAvailable(c.threshold).run(time.Second).last.Calm {
			t.Errorf("%+v: the rest of the transition period has come back", c)
		}
	}
}

func TestStallClearsEarlyOnceHalved(t *testing.T) {
	w := newWorld(t, MemoryStall, 0, 0)
	w.policy = Policy{Thresholds: []Threshold{{Signal: MemoryStall, Value: Value{Fraction: 0.25}}}, TransitionPeriod: time.Hour, RecoveryPeriod: time.Second}
	stall := func(percent int64) *world {
		w.adjust = func(in *Input) {
			in.Summary.Stall = stats.Reading{Time: in.Now, Capacity: stats.StallScale, Available: stats.StallScale * (100 - percent) / 100}
		}
		return w.run(2 * time.Second)
	}
	stall(30).wantCondition(True)
	stall(13).wantCondition(True)
	stall(12).wantCondition(False)
}

func TestRecoveryMustBeSeenThroughout(t *testing.T) {
	for name, interrupt := range map[string]func(*world){
		"a dip":      func(w *world) { w.setAvailable(15 * gi).run(0).setAvailable(50 * gi) },
		"no reading": func(w *world) { w.blind = true; w.run(0).blind = false },
		"a restart":  (*world).restart,
	} {
		t.Run(name, func(t *testing.T) {
			w := raisedWorld(t, 10*gi).setAvailable(50 * gi).run(20 * time.Second)
			interrupt(w)
			w.run(29 * time.Second).wantCondition(True)
			w.run(time.Second).wantCondition(False)
		})
	}
}

func TestOnlyTheSignalsThatWereMetHaveToRecover(t *testing.T) {
	for _, recorded := range []bool{true, false} {
		w := raisedWorld(t, 10*gi)
		w.policy.Thresholds = append(w.policy.Thresholds, Threshold{Signal: NodeFsInodesFree, Value: Value{Quantity: 1000}})
		w.adjust = func(in *Input) { in.Summary.Filesystems[0].Inodes.Available = 1001 }
		want := False
		if !recorded { // As in the checkpoint of an earlier release.
			w.state.data.Conditions[1].RaisedBy, want = nil, True
		}
		w.restart()
		w.setAvailable(50 * gi).run(time.Minute).wantCondition(want)
		w.adjust = nil
		w.run(30 * time.Second).wantCondition(False)
	}
}

func TestClearsAtIsTheSoonerOfTheTwoPeriods(t *testing.T) {
	w := raisedWorld(t, 10*gi)
	want := func(afterBoot time.Duration) {
		t.Helper()
		if got := w.state.ClearsAt(w.policy, DiskPressure).Sub(boot); got != afterBoot {
			t.Errorf("it clears after %s, want %s", got, afterBoot)
		}
	}
	w.setAvailable(11 * gi).run(time.Minute)
	want(5 * time.Minute)
	w.setAvailable(50 * gi).run(time.Second)
	want(90 * time.Second)
	w.setAvailable(11 * gi).run(230 * time.Second).setAvailable(50 * gi).run(time.Second)
	want(5 * time.Minute)
}

// ledWorld is a raisedWorld whose threshold of 34Gi leads a kubelet's by 4Gi.
func ledWorld(t *testing.T) *world {
	w := newWorld(t, NodeFsAvailable, 34*gi, 33*gi)
	w.policy.TransitionPeriod, w.policy.RecoveryPeriod, w.policy.BesideKubelet = 5*time.Minute, 10*time.Second, true
	w.policy.Thresholds[0].Backstop.Quantity = 30 * gi
	return w.run(0)
}

func TestBesideKubeletTheLeadIsFarEnough(t *testing.T) {
	w := ledWorld(t)
	w.setAvailable(38*gi - 1).run(time.Minute).wantCondition(True)
	w.setAvailable(38 * gi).run(10*time.Second - 1).wantCondition(True)
	w.run(1).wantCondition(False)
}

func TestEachRelapseDoublesTheRecoveryPeriod(t *testing.T) {
	for besideKubelet, periods := range map[bool][]int{true: {10, 20, 40, 80, 160, 300, 300}, false: {10, 10, 10}} {
		w := ledWorld(t)
		w.policy.BesideKubelet = besideKubelet
		spike := func(seconds int) {
			t.Helper()
			period := time.Duration(seconds) * time.Second
			w.setAvailable(33 * gi).run(0).setAvailable(100 * gi).run(0)
			if left := w.state.ClearsAt(w.policy, DiskPressure).Sub(w.state.data.At); left != period {
				t.Errorf("it clears in %s, want %d s", left, seconds)
			}
			w.run(period - 1).wantCondition(True)
			w.run(1).wantCondition(False)
			w.restart()
		}
		for _, seconds := range periods {
			spike(seconds)
		}
		w.run(5 * time.Minute)
		spike(10)
	}
}

func TestLastingConditionIsLeftToAKubeletThatWatchesItsSignal(t *testing.T) {
	wantLeft := func(w *world, want bool) {
		t.Helper()
		if w.wantCondition(True); slices.Contains(w.last.LeftToKubelet, DiskPressure) != want {
			t.Errorf("left to the kubelet: %v, want %v", w.last.LeftToKubelet, want)
		}
	}
	w := ledWorld(t)
	wantLeft(w.run(5*time.Minute-1), false)
	wantLeft(w.run(1), true)
	// It stays so while the disk hovers at either threshold.
	for _, available := range []int64{35 * gi, 33 * gi, 29 * gi, 31 * gi} {
		wantLeft(w.setAvailable(available).run(time.Minute), true)
	}
	w.setAvailable(100 * gi).run(time.Minute).wantCondition(False)
	wantLeft(w.setAvailable(33*gi).run(0), false)

	w = ledWorld(t)
	w.policy.Thresholds = append(w.policy.Thresholds, Threshold{Signal: NodeFsInodesFree, Value: Value{Quantity: 1000}})
	w.adjust = func(in *Input) { in.Summary.Filesystems[0].Inodes.Available = 999 }
	wantLeft(w.run(10*time.Minute), false)
}
