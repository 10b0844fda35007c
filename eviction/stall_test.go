package eviction

import (
	"testing"
	"time"

	"github.com/evictd/evictd/stats"
)

func TestVictimOfAStallDoesNotDependOnTheDisksSpeed(t *testing.T) {
	for held, want := range map[int64]string{60 * gi: "holder", 22 * gi: "reader"} {
		for _, reread := range []int64{2 * gi, 200 * gi} {
			w := newWorld(t, MemoryStall, 0, 100*gi, &tenant{name: "holder"}, &tenant{name: "reader"})
			w.policy.Thresholds[0].Value = Value{Fraction: 0.2}
			in := w.input()
			in.Summary.Stall = stats.Reading{Time: w.now, Available: stats.StallScale / 2, Capacity: stats.StallScale}
			in.Summary.Pods["holder"] = stats.Pod{Footprint: stats.Usage{Time: w.now, Amount: held, Growth: steady(0)}}
			in.Summary.Pods["reader"] = stats.Pod{Footprint: stats.Usage{Time: w.now, Amount: 20 * gi, Growth: steady(reread)}}
			if _, d := Step(w.policy, State{}, in); len(d.Actions) != 1 || d.Actions[0].Pod.Name != want {
				t.Errorf("%d Gi held and %d Gi/s reread: %+v, want %s", held/gi, reread/gi, d.Actions, want)
			}
		}
	}
}

func TestConditionIsUnknownOnlyIfTheStallCannotBeRead(t *testing.T) {
	w := newWorld(t, MemoryStall, 0, 0)
	w.policy = Policy{Thresholds: []Threshold{{Signal: MemoryStall, Value: Value{Fraction: 0.25}}}}
	for reading, want := range map[stats.Reading]Status{
		{Capacity: stats.StallScale}: False,
		{}:                           Unknown,
		{Time: w.now.Add(-time.Minute), Available: stats.StallScale, Capacity: stats.StallScale}: Unknown,
	} {
		w.adjust = func(in *Input) { in.Summary.Stall = reading }
		w.run(time.Second).wantCondition(want)
	}
}
