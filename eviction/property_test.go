package eviction

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// TestMain fixes the seed, which -rapid.seed can still change.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "20261225"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// anyWorld draws a node near or past its threshold, with every kind of trouble.
func anyWorld(t *testing.T, r *rapid.T) *world {
	amount := rapid.SampledFrom([]int64{0, 1, 92 * ki, mi, 100 * mi, gi, 5 * gi})
	rarely := rapid.SampledFrom([]bool{false, false, false, false, true})
	tenants := make([]*tenant, rapid.IntRange(1, 8).Draw(r, "pods"))
	for i := range tenants {
		tenants[i] = &tenant{
			name:     fmt.Sprint("pod", i),
			priority: rapid.SampledFrom([]int32{math.MinInt32, 0, 0, 9, 2_000_000_000}).Draw(r, "priority"),
			request:  amount.Draw(r, "request"), used: amount.Draw(r, "used"),
			limit:  rapid.SampledFrom([]int64{0, 0, 0, gi}).Draw(r, "limit"),
			growth: rapid.SampledFrom([]int64{0, 0, ki, 20 * mi, gi}).Draw(r, "growth"),
			grace:  rapid.SampledFrom([]time.Duration{0, time.Second, time.Hour}).Draw(r, "grace"),

			protected: rarely.Draw(r, "protected"), terminating: rarely.Draw(r, "terminating"), ignoresTerm: rarely.Draw(r, "ignoresTerm"),
			immortal: rarely.Draw(r, "immortal"), unreadable: rarely.Draw(r, "unreadable"), unmeasured: rarely.Draw(r, "unmeasured"),
		}
	}
	signal := rapid.SampledFrom([]Signal{MemoryAvailable, NodeFsAvailable, NodeFsInodesFree, PIDAvailable}).Draw(r, "signal")
	w := newWorld(t, signal, gi, amount.Draw(r, "available"), tenants...)
	w.hostGrowth, w.garbage, w.reclaimTime = rapid.SampledFrom([]int64{0, 100 * mi}).Draw(r, "host"), amount.Draw(r, "garbage"), 4*time.Second
	w.policy.Thresholds[0].MinimumReclaim.Quantity = rapid.SampledFrom([]int64{0, 0, gi, math.MaxInt64}).Draw(r, "reclaim")
	if rarely.Draw(r, "soft") {
		w.soften(time.Second)
	}
	return w
}

// eachStep calls check before each of a world's first steps, over about seven seconds.
func eachStep(t *testing.T, check func(r *rapid.T, w *world)) {
	rapid.Check(t, func(r *rapid.T) {
		w := anyWorld(t, r)
		for range 40 {
			check(r, w)
			w.step()
			w.pass(max(w.last.Next, 170*time.Millisecond))
		}
	})
}

func TestProtectedPodIsNeverTouched(t *testing.T) {
	var evictions int
	eachStep(t, func(r *rapid.T, w *world) {
		for _, action := range w.last.Actions {
			if action.Kind == Reclaim {
				continue
			}
			evictions++
			if target := w.tenant(action.Pod.UID); target.protected || target.priority >= 2_000_000_000 {
				r.Fatalf("%s of %+v", action.Kind, target)
			}
		}
	})
	if evictions == 0 {
		t.Error("no world led to an action")
	}
}

func TestUnknownNeverKills(t *testing.T) {
	eachStep(t, func(r *rapid.T, w *world) {
		for _, action := range w.of(Evict) {
			if target := w.tenant(action.Pod.UID); target.unreadable || target.unmeasured {
				r.Fatalf("evicted %+v", target)
			}
		}
		blind := *w
		blind.blind = true
		_, decision := Step(w.policy, w.state, blind.input())
		if slices.ContainsFunc(decision.Actions, func(a Action) bool { return a.Kind == Evict && a.Signal != PodStorageLimit || a.Kind == Freeze }) {
			r.Fatalf("with no reading: %+v", decision.Actions)
		}
		for i, condition := range w.last.Conditions {
			if condition.Status == True && decision.Conditions[i].Status != True {
				r.Fatalf("no reading cleared %s", condition.Type)
			}
		}
	})
}

func TestNoPodIsEvictedTwiceOrFrozenForLong(t *testing.T) {
	var frozenAt map[string]time.Duration
	eachStep(t, func(r *rapid.T, w *world) {
		if w.now == boot {
			frozenAt = map[string]time.Duration{}
		}
		seen := map[string]bool{}
		for _, action := range w.of(Evict) {
			if seen[action.Pod.UID] {
				r.Fatalf("evicted %s twice", action.Pod)
			}
			seen[action.Pod.UID] = true
		}
		for _, tenant := range w.tenants {
			if !tenant.frozen {
				frozenAt[tenant.name] = w.now.Sub(boot)
			} else if held := w.now.Sub(boot) - frozenAt[tenant.name]; held > longestFreeze+time.Second {
				r.Fatalf("%s has been frozen for %s", tenant.name, held)
			}
		}
	})
}

func TestSameInputGivesSameDecisionInAnyOrderAndIsLeftAlone(t *testing.T) {
	eachStep(t, func(r *rapid.T, w *world) {
		before, _ := json.Marshal(w.state)
		in := w.input()
		state, decision := Step(w.policy, w.state, in)
		if after, _ := json.Marshal(w.state); string(before) != string(after) || !reflect.DeepEqual(in, w.input()) {
			r.Fatal("Step changed its arguments")
		}
		slices.Reverse(in.Pods)
		if again, decidedAgain := Step(w.policy, w.state, in); !reflect.DeepEqual(state, again) || !reflect.DeepEqual(decision, decidedAgain) {
			r.Fatalf("two decisions:\n%+v\n%+v", decision, decidedAgain)
		}
	})
}

func TestRankingIsATotalOrder(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		w := anyWorld(t, r)
		p := pass{Input: w.input(), policy: w.policy}
		ranking := p.rank(p.evaluateThresholds()[0], &account{})
		// Agreeing with one strict sequence on every pair is what a total order is.
		for i, a := range ranking {
			for j, b := range ranking {
				if order := compareRank(a, b); (order < 0) != (i < j) || (order == 0) != (i == j) {
					r.Fatalf("%s at %d against %s at %d gives %d", a.pod.Name, i, b.pod.Name, j, order)
				}
			}
		}
	})
}

func TestNeededPodsCoverTheNeedAndNoneCouldBeSpared(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		w := anyWorld(t, r).setAvailable(500 * mi)
		p := pass{Input: w.input(), policy: w.policy}
		s := p.shortageOf(p.evaluateThresholds()[0])
		var total int64
		for _, e := range s.relief.needed {
			total += e.frees()
		}
		for _, e := range s.relief.needed {
			if total < s.shortfall || total-e.frees() >= max(s.shortfall, s.noise()) && (!e.above() || s.relief.allAboveRequest) {
				r.Fatalf("%d short, %d freed, of which %s has %d", s.shortfall, total, e.pod.Name, e.frees())
			}
		}
	})
}
