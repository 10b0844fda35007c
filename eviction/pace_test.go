package eviction

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/evictd/evictd/stats"
)

func TestStillCalmAgreesWithStep(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		signal := rapid.SampledFrom([]Signal{MemoryAvailable, NodeFsAvailable, NodeFsInodesFree, PIDAvailable}).Draw(r, "signal")
		w := newWorld(t, signal, gi, 50*gi, &tenant{name: "p", used: gi})
		if !w.step().Calm {
			r.Fatal("a healthy node is not calm")
		}
		w.setAvailable(rapid.Int64Range(0, 20).Draw(r, "quarters") * gi / 4)
		w.hostGrowth, w.blind = rapid.Int64Range(0, 500).Draw(r, "decline")*mi, rapid.IntRange(0, 9).Draw(r, "blind") == 9
		input := w.input()
		pause, calm := StillCalm(w.policy, &input.Summary, input.Now)
		if decision := w.step(); calm != decision.Calm || calm && pause != decision.Next {
			r.Fatalf("StillCalm gave %s and %v, but Step %+v", pause, calm, decision)
		}
	})
}

func TestStillCalmAllocatesNothing(t *testing.T) {
	w := newWorld(t, NodeFsAvailable, gi, 50*gi)
	input := w.input()
	if allocations := testing.AllocsPerRun(100, func() { StillCalm(w.policy, &input.Summary, input.Now) }); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestSteadyDeclineIsSeenAtTheCrossing(t *testing.T) {
	w := newWorld(t, MemoryAvailable, gi, gi+333*mi, &tenant{name: "hog", used: gi, growth: 100 * mi})
	for len(w.step().Actions) == 0 {
		w.pass(w.last.Next)
	}
	if late := gi - w.of(Evict)[0].Reason.Available; late > 100*mi/1000 {
		t.Errorf("the crossing was seen %d bytes late, which is more than a millisecond's growth", late)
	}
}

func TestForecastGivesTheTimeToTheThreshold(t *testing.T) {
	status := ThresholdStatus{Threshold: Threshold{Signal: MemoryAvailable}, Known: true, Value: gi}
	for name, c := range map[string]struct {
		reading stats.Reading
		want    time.Duration
	}{
		"a hog":          {stats.Reading{Time: boot, Available: 2 * gi, Decline: steady(256 * mi), Drift: mi}, 4 * time.Second},
		"a slow leak":    {stats.Reading{Time: boot, Available: 2 * gi, Decline: steady(-5 * ki), Drift: 64 * ki}, 16384 * time.Second},
		"steady":         {stats.Reading{Time: boot, Available: 2 * gi, Decline: steady(500 * ki)}, 0},
		"years away":     {stats.Reading{Time: boot, Available: 2 * gi, Drift: 1}, 0},
		"met already":    {stats.Reading{Time: boot, Available: mi, Decline: steady(gi)}, 0},
		"not being read": {stats.Reading{}, 0},
	} {
		if got, ok := status.Forecast(c.reading); got != c.want || ok != (c.want != 0) {
			t.Errorf("%s: got %s and %v, want %s", name, got, ok, c.want)
		}
	}
}
