package eviction

import (
	"fmt"
	"testing"
	"time"

	"github.com/evictd/evictd/stats"
)

func TestPodsThatAreListedLateHaveGainedNothing(t *testing.T) {
	tenants := []*tenant{{name: "database", priority: 1000, used: 20 * gi, started: 1}, {name: "batch", used: 2 * gi, started: 1}}
	w := newWorld(t, MemoryAvailable, gi, 200*mi, tenants...)
	w.adjust = func(in *Input) { in.Pods, in.Summary.Pods, in.MorePods = nil, nil, true }
	w.run(time.Second).adjust = nil
	for _, late := range tenants {
		late.tracked = w.now
	}
	w.run(time.Minute).want(Evict, "batch")
}

func TestNewPodHasGainedAllThatItHolds(t *testing.T) {
	w := newWorld(t, MemoryAvailable, gi, 2*gi).run(time.Minute)
	w.tenants = []*tenant{{name: "new", used: gi + 100*mi, started: w.now}}
	if w.run(0).want(Evict, "new"); w.of(Evict)[0].Reason.Ranking[0].Gained != gi+100*mi {
		t.Errorf("ranking %+v", w.of(Evict)[0].Reason.Ranking)
	}
}

func TestEarlierSmallRisesDoNotMakeABurstALeak(t *testing.T) {
	database := &tenant{name: "database", used: 10 * mi}
	w := newWorld(t, NodeFsAvailable, 4*gi, 3*gi, database)
	for range 2 {
		database.used += 2 * mi
		w.run(35 * time.Second)
	}
	database.growth = 80 * mi
	w.run(time.Second)
	database.growth = 0
	w.run(time.Minute).want(Evict)
}

func TestOldRisesOfTheHostDoNotHoldReliefBack(t *testing.T) {
	batch := &tenant{name: "batch", used: 30 * gi, protected: true}
	w := newWorld(t, MemoryAvailable, 40*gi, 39*gi, batch)
	for _, rise := range []int64{3 * mi, 2 * mi, 2 * mi, 20 * gi} {
		w.run(50 * time.Second).host += rise
	}
	w.run(time.Minute)
	batch.protected = false
	w.run(watchPeriod).want(Evict, "batch")
}

func TestCreepOnTheHostDoesNotExcuseAWriter(t *testing.T) {
	writer := &tenant{name: "writer", used: gi, kept: gi}
	w := newWorld(t, NodeFsAvailable, gi, gi-mi, writer)
	w.hostGrowth = 300 * ki
	w.run(10 * time.Minute)
	writer.growth = 5 * mi
	if w.run(3*time.Minute).want(Evict, "writer"); w.exhausted {
		t.Error("the disk filled")
	}
}

func TestLevelThatAPodOnceHadDoesNotExcuseIt(t *testing.T) {
	writer := &tenant{name: "writer", used: 5 * gi, kept: 5 * gi}
	w := newWorld(t, NodeFsAvailable, gi, 900*mi, writer).run(time.Minute)
	writer.used, writer.kept = 3*gi, 3*gi
	w.setAvailable(900 * mi).run(time.Minute)
	writer.growth = 5 * mi
	if w.run(4*time.Minute).want(Evict, "writer"); w.exhausted || w.of(Evict)[0].Reason.Available > gi/4 {
		t.Errorf("stopped with %d left; the disk filled: %t", w.of(Evict)[0].Reason.Available, w.exhausted)
	}
}

func TestJobsThatComeAndGoDoNotKeepTheAgentWatching(t *testing.T) {
	w := newWorld(t, MemoryAvailable, gi, 500*mi, &tenant{name: "batch", used: 2 * gi})
	for i := range 12 {
		w.tenants = append(w.tenants[:1:1], &tenant{name: fmt.Sprint("job", i), used: 30 * mi, request: 100 * mi, started: w.now})
		w.run(8 * time.Second)
	}
	w.want(Evict, "batch")
}

func TestSwingAcrossAHardThresholdDoesNotHoldUpASoftOne(t *testing.T) {
	w := newWorld(t, MemoryAvailable, gi, gi+30*mi,
		&tenant{name: "batch", used: 8 * gi}, &tenant{name: "heap", request: gi, used: 100 * mi, growth: 20 * mi, swing: 60 * mi})
	w.policy.Thresholds = append(w.policy.Thresholds, Threshold{Signal: MemoryAvailable, Soft: true, Grace: 30 * time.Second, Value: Value{Quantity: 2 * gi}})
	w.run(2*time.Minute).want(Evict, "batch")
}

func TestTreeThatIsSlowToSizeStaysKnownUntilItsNextWalk(t *testing.T) {
	const walk = 25 * time.Second
	w := newWorld(t, NodeFsAvailable, gi, 900*mi, &tenant{name: "large", used: 50 * gi, protected: true, walkTime: walk})
	first := w.input().Summary.Pods["large"]
	w.adjust = func(in *Input) { in.Summary.Pods = map[string]stats.Pod{"large": first} }
	if w.run(3 * walk).last.Thresholds[0].Reason.Ranking[0].Usage == nil {
		t.Error("its size is forgotten before the next can be in")
	}
	if w.run(2 * walk).last.Thresholds[0].Reason.Ranking[0].Usage != nil {
		t.Error("its size is trusted for ever")
	}
}

func TestCreepOfTheHostsMemoryDoesNotHoldReliefBack(t *testing.T) {
	w := newWorld(t, MemoryAvailable, 2*gi, 2*gi-128*mi, &tenant{name: "hog", used: 256 * mi})
	w.run(secondLook).host += 3 * mi
	w.hostGrowth = 300 * ki
	w.run(watchPeriod+time.Second).want(Evict, "hog")
}

func TestFillingOfThePerProcessorListsIsNoLeak(t *testing.T) {
	for _, listed := range []bool{false, true} {
		w := newWorld(t, MemoryAvailable, 2*gi, 2*gi-128*mi, &tenant{name: "hog", used: 256 * mi})
		before := w.host
		w.adjust = func(in *Input) { in.Summary.PerCPUFree = when(listed, mi+w.host-before) }
		w.run(secondLook).host += 20 * mi
		w.hostGrowth = 500 * ki
		if w.run(2 * watchPeriod); listed {
			w.want(Evict, "hog")
		} else {
			w.want(Evict)
		}
	}
}

func TestLateFigureForThePerProcessorListsIsNoGrowth(t *testing.T) {
	w := newWorld(t, MemoryAvailable, 2*gi, 2*gi-128*mi, &tenant{name: "hog", used: 256 * mi})
	listed := 30 * mi
	w.adjust = func(in *Input) { in.Summary.PerCPUFree, listed = listed, 5*mi }
	if gained := w.run(secondLook * 3).last.Thresholds[0].Reason.UnownedGained; gained != 0 {
		t.Errorf("what belongs to no pod has gained %d", gained)
	}
}

// A systemd unit has no known start.
func TestPodThatAppearsFullGrownIsNoGrowthOfTheHosts(t *testing.T) {
	w := newWorld(t, MemoryAvailable, 2*gi, 2*gi-512*mi, &tenant{name: "small", used: 4 * mi})
	w.run(2 * time.Second)
	w.tenants = append(w.tenants, &tenant{name: "unit", used: 256 * mi})
	if gained := w.run(time.Second).last.Thresholds[0].Reason.UnownedGained; gained != 0 {
		t.Errorf("what belongs to no pod has gained %d", gained)
	}
}
