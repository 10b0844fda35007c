package eviction

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/stats"
)

func TestOnlyTheNeededPodsAreEvicted(t *testing.T) {
	small := func() []*tenant { return many(20, tenant{name: "small", used: 100 * mi}) }
	for _, signal := range []Signal{MemoryAvailable, AllocatableMemoryAvailable, NodeFsAvailable} {
		t.Run(string(signal), func(t *testing.T) {
			// The grower's rate is an estimate, and must not need to be exact.
			for _, off := range []int64{-30, -10, 0, 10, 30} {
				t.Run(fmt.Sprintf("a grower above its request goes alone, misread by %d%%", off), func(t *testing.T) {
					grower := &tenant{name: "grower", priority: 1000, request: 50 * mi, used: 100 * mi, growth: gi, misreadPercent: off}
					w := newWorld(t, signal, 500*mi, 900*mi, append(small(), grower)...).run(3 * time.Second)
					w.want(Evict, "grower")
					if w.exhausted {
						t.Error("the resource ran out")
					}
				})
			}
			t.Run("a grower within its request costs the small pods, one at a time", func(t *testing.T) {
				grower := &tenant{name: "grower", priority: 1000, request: 100 * gi, used: 100 * mi, growth: gi}
				w := newWorld(t, signal, 500*mi, 520*mi, append(small(), grower)...)
				for len(w.of(Evict)) < 3 {
					before := len(w.of(Evict))
					if w.step(); len(w.of(Evict)) > before+1 {
						t.Fatal("two victims in one step")
					}
					w.pass(w.last.Next)
				}
				w.want(Evict, "small000", "small001", "small002")
			})
			t.Run("a leaker goes before a database within its request", func(t *testing.T) {
				newWorld(t, signal, 500*mi, 510*mi,
					&tenant{name: "database", request: 64 * gi, used: 60 * gi},
					&tenant{name: "leaker", used: 550 * mi, growth: 5 * mi},
				).run(10*time.Second).want(Evict, "leaker")
			})
			t.Run("5Gi short and steady takes six of 110, in rank order", func(t *testing.T) {
				tenants := many(110, tenant{name: "pod", used: 900 * mi})
				for i, tenant := range tenants {
					tenant.priority = int32(-i)
				}
				newWorld(t, signal, 6*gi, gi, tenants...).run(3*time.Second).
					want(Evict, "pod109", "pod108", "pod107", "pod106", "pod105", "pod104")
			})
			t.Run("a host process costs no pod", func(t *testing.T) {
				w := newWorld(t, signal, 500*mi, 501*mi, many(110, tenant{name: "pod", used: mi})...)
				w.hostGrowth = 100 * mi
				w.run(6 * time.Second).want(Evict)
				w.want(Freeze)
				w.wantCondition(True)
				reason := w.last.Thresholds[0].Reason
				if !reason.Nobody || *reason.Unowned != w.capacity-110*mi {
					t.Errorf("reason %+v, want nobody and all but 110Mi unowned", reason)
				}
			})
		})
	}
}

func TestLeakerGoesBeforeAPodWithCleanCache(t *testing.T) {
	cache := cgroups.Memory{Usage: 20*gi + 50*mi, ActiveFile: 15 * gi, InactiveFile: 5 * gi}
	newWorld(t, MemoryAvailable, 500*mi, 499*mi,
		&tenant{name: "reader", used: cache.Unreclaimable()}, &tenant{name: "leaker", used: 4 * gi, growth: 5 * mi},
	).run(time.Minute).want(Evict, "leaker")
}

func TestPodsAreRankedAsTheKubeletDocuments(t *testing.T) {
	w := newWorld(t, MemoryAvailable, 500*mi, 499*mi,
		&tenant{name: "critical", priority: 2_000_000_000, used: 9 * gi},
		&tenant{name: "unreadable", priority: -9, unreadable: true},
		&tenant{name: "within-low", priority: -5, request: gi, used: 900 * mi},
		&tenant{name: "above-high", priority: 9, used: 5 * gi},
		&tenant{name: "above-less", request: 3 * gi, used: 3*gi + mi},
		&tenant{name: "above-more", used: 10 * mi},
	)
	var got []string
	for _, rank := range w.run(2 * time.Second).of(Evict)[0].Reason.Ranking {
		got = append(got, rank.Name+": "+string(rank.Fate))
	}
	want := []string{
		"above-more: " + string(FateVictim), "above-less: " + string(FateNotReached), "above-high: " + string(FateNotReached),
		"within-low: " + string(FateNotReached), "unreadable: " + string(FateUnknown), "critical: " + string(FateProtected),
	}
	if !slices.Equal(got, want) {
		t.Errorf("ranking:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestSmallPodIsSparedWhenALargeOneMustGoAnyway(t *testing.T) {
	w := newWorld(t, NodeFsAvailable, 2*gi, gi, &tenant{name: "small", used: 92 * ki}, &tenant{name: "large", priority: 1000, used: 5 * gi})
	w.run(time.Minute).want(Evict, "large")
	action := w.of(Evict)[0]
	if reason := action.Reason; reason.Mount != "/var" || reason.Shortfall != gi || reason.Ranking[0].Fate != FateSpared {
		t.Errorf("reason %+v", reason)
	}
	if want := "The node was low on resource: ephemeral-storage. Threshold quantity: 2Gi, available: 1Gi. Pod large was using 5Gi, request is 0. "; action.Why != want {
		t.Errorf("message %q, want %q", action.Why, want)
	}
	if freed := w.finished[0].Freed; freed == nil || *freed != 5*gi {
		t.Errorf("freed %v, want 5Gi", freed)
	}
}

func TestPodAboveItsRequestIsNotSparedToTakeOneWithin(t *testing.T) {
	newWorld(t, MemoryAvailable, 2*gi, gi,
		&tenant{name: "above", priority: 9, used: 10 * mi}, &tenant{name: "within", request: 8 * gi, used: 5 * gi},
	).run(time.Minute).want(Evict, "above", "within")
}

func TestWithNoCoveringSetOnlyAnExhaustingPodGoes(t *testing.T) {
	w := newWorld(t, MemoryAvailable, 20*gi, 2*gi, &tenant{name: "idle", used: gi}, &tenant{name: "grower", used: mi, growth: 100 * mi})
	w.run(9 * time.Second).want(Evict)
	w.run(2*time.Second).want(Evict, "grower")
}

func TestCountsAreRankedLikeBytes(t *testing.T) {
	for _, signal := range []Signal{PIDAvailable, NodeFsInodesFree} {
		newWorld(t, signal, 1000, 1100,
			&tenant{name: "idle", used: 50}, &tenant{name: "forker", priority: 9, request: gi, used: 10, growth: 500},
		).run(time.Minute).want(Evict, "forker")
	}
}

func TestOnlyTheStarvedDeviceCounts(t *testing.T) {
	w := newWorld(t, NodeFsAvailable, 2*gi, gi, &tenant{name: "elsewhere", used: 50 * gi}, &tenant{name: "here", priority: 9, used: 2 * gi})
	w.adjust = func(in *Input) { in.Summary.Pods["elsewhere"].Disk.Devices[0].Device++ }
	w.run(time.Minute).want(Evict, "here")
}

func TestPodOutsideTheParentCgroupDoesNotRelieveIt(t *testing.T) {
	w := newWorld(t, AllocatableMemoryAvailable, 2*gi, gi, &tenant{name: "unit", used: 50 * gi}, &tenant{name: "local", priority: 9, used: 2 * gi})
	w.adjust = func(in *Input) {
		outside := in.Summary.Pods["unit"]
		outside.OutsideAllocatable = true
		in.Summary.Pods["unit"] = outside
	}
	w.run(time.Minute).want(Evict, "local")
}

func TestStallEvictsOnlyItsCause(t *testing.T) {
	stalled := func(percent int64, change func(map[string]stats.Pod)) Decision {
		w := newWorld(t, MemoryStall, 0, 100*gi, &tenant{name: "small", priority: -1}, &tenant{name: "thrasher"})
		w.policy.Thresholds[0].Value = Value{Fraction: 0.4}
		in := w.input()
		in.Summary.Stall = stats.Reading{Time: w.now, Available: stats.StallScale - percent*100, Capacity: stats.StallScale}
		in.Summary.Pods["small"] = stats.Pod{Footprint: stats.Usage{Time: w.now, Amount: gi, Growth: steady(0)}}
		in.Summary.Pods["thrasher"] = stats.Pod{Footprint: stats.Usage{Time: w.now, Amount: 20 * gi, Growth: steady(gi)}}
		change(in.Summary.Pods)
		_, decision := Step(w.policy, State{}, in)
		return decision
	}
	unchanged := func(map[string]stats.Pod) {}
	if d := stalled(39, unchanged); len(d.Actions) > 0 || d.Conditions[0].Status != False {
		t.Errorf("below the threshold: %+v", d)
	}
	if d := stalled(60, unchanged); len(d.Actions) != 1 || d.Actions[0].Pod.Name != "thrasher" {
		t.Errorf("above the threshold: %+v", d.Actions)
	}
	d := stalled(60, func(pods map[string]stats.Pod) {
		limited := pods["thrasher"]
		limited.OwnLimitStall = 5500
		pods["thrasher"] = limited
	})
	if len(d.Actions) > 0 || !d.Thresholds[0].Reason.Nobody {
		t.Errorf("a stall at the pod's own limit: %+v", d.Actions)
	}
}
