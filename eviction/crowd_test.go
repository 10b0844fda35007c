package eviction

import (
	"testing"
	"time"

	"github.com/evictd/evictd/stats"
)

// overtakenWorlds have a grower of high priority, which has been measured ahead of a pod that ranks before it.
func overtakenWorlds(t *testing.T, rate int64) (worlds []*world) {
	for signal, overtaken := range map[Signal]stats.Overtaken{NodeFsAvailable: {Disk: true}, MemoryAvailable: {Cgroups: true}} {
		w := newWorld(t, signal, 500*mi, 520*mi,
			&tenant{name: "grower", priority: 1000, used: gi, growth: rate}, &tenant{name: "cache", used: gi, unmeasured: true})
		w.adjust = func(in *Input) {
			if w.tenant("cache").unmeasured {
				in.Summary.Overtaken = overtaken
			}
		}
		worlds = append(worlds, w)
	}
	return worlds
}

func TestGrowerThatWasMeasuredOutOfTurnIsNotTakenForFirstInRank(t *testing.T) {
	for _, w := range overtakenWorlds(t, 100*mi) {
		w.run(500 * time.Millisecond).want(Evict)
		w.tenant("grower").growth, w.tenant("cache").unmeasured = 0, false
		w.run(time.Minute).want(Evict, "cache")
	}
}

func TestRunawayDoesNotWaitForThePodsThatItOvertook(t *testing.T) {
	for _, w := range overtakenWorlds(t, 200*mi) {
		if w.run(3*time.Second).want(Evict, "grower"); w.exhausted {
			t.Errorf("%s was exhausted", w.signal)
		}
	}
}

func TestCrowdThatWaitsToBeMeasuredIsNotFrozen(t *testing.T) {
	for pods, want := range map[int]int{maxSuspects: maxSuspects, maxSuspects + 1: 0} {
		w := newWorld(t, NodeFsAvailable, 500*mi, 490*mi, many(pods, tenant{name: "idle", unmeasured: true})...)
		w.hostGrowth = gi
		if frozen := len(w.run(2 * freshUsage).of(Freeze)); frozen != want {
			t.Errorf("%d of %d pods were frozen, want %d", frozen, pods, want)
		}
	}
}

func TestBriefStateKeepsOnlyTheGainsAndLeadsToTheSameVictim(t *testing.T) {
	w := newWorld(t, MemoryAvailable, 500*mi, 600*mi,
		append(many(10, tenant{name: "idle", used: 50 * mi}), &tenant{name: "leak", priority: 1000, used: mi, growth: 50 * mi})...).run(time.Second)
	whole, _ := w.state.data.Accounts[0].growthOf("leak")
	before := w.state
	w.state = w.state.Brief()
	if kept := w.state.data.Accounts[0].Pods; len(kept) != 1 || kept[0] != whole || len(before.data.Accounts[0].Pods) != 11 {
		t.Fatalf("it kept %+v, and left the first state %d pods", kept, len(before.data.Accounts[0].Pods))
	}
	w.restart()
	if account := w.run(time.Second).state.data.Accounts[0]; len(account.Pods) != 11 || account.Unowned.Record != 0 {
		t.Errorf("%d pods are followed, and no pod's growth is %+v", len(account.Pods), account.Unowned)
	}
	w.run(15*time.Second).want(Evict, "leak")
}

func TestCursorFindsPodsInAnyOrder(t *testing.T) {
	c := cursor{pods: []growth{{UID: "b"}, {UID: "d"}, {UID: "f"}}}
	for _, uid := range []string{"b", "c", "d", "f", "g", "a", "f", "d", "b", "b"} {
		if g, found := c.growthOf(uid); found != (uid == "b" || uid == "d" || uid == "f") || found && g.UID != uid {
			t.Errorf("%s: %+v, %v", uid, g, found)
		}
	}
}
