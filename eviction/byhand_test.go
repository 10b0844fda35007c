package eviction

import (
	"slices"
	"testing"
	"time"
)

// request has each pod evicted by hand, in a Step of its own that sees no pressure.
func (w *world) request(grace time.Duration, budgeted bool, names ...string) *world {
	in := w.input()
	for i := range in.Pods {
		in.Pods[i].Budgeted = budgeted
	}
	for _, name := range names {
		in.Requests = append(in.Requests, Request{UID: name, Grace: grace})
	}
	w.state, w.last = Step(Policy{}, w.state, in)
	w.actions = append(w.actions, w.last.Actions...)
	return w
}

func stubbornPair(t *testing.T) *world {
	return newWorld(t, MemoryAvailable, 2*gi, gi,
		&tenant{name: "database", used: 50 * gi, request: 60 * gi, ignoresTerm: true},
		&tenant{name: "hog", used: 5 * gi, grace: time.Hour, ignoresTerm: true})
}

func TestHardThresholdHurriesOnlyTheRequestThatItWouldHaveChosen(t *testing.T) {
	for _, budgeted := range []bool{false, true} {
		w := stubbornPair(t).request(time.Hour, budgeted, "database", "hog").run(time.Minute)
		w.want(Evict, "database", "hog")
		w.want(Stop, "hog")
		if !w.tenant("hog").gone || !slices.Equal(w.state.Evicting(), []string{"database"}) {
			t.Errorf("budgeted=%v: still evicting %q", budgeted, w.state.Evicting())
		}
	}
}

func TestLongGraceByHandDoesNotHoldUpASoftThreshold(t *testing.T) {
	w := stubbornPair(t).soften(time.Second).request(time.Hour, false, "database").run(time.Minute)
	w.want(Evict, "database", "hog")

	w = stubbornPair(t).soften(time.Second).request(time.Hour, false, "hog").run(20 * time.Second)
	if w.tenant("hog").gone {
		t.Error("the hog was killed within the maximum pod grace")
	}
	if w.run(20*time.Second).want(Evict, "hog"); !w.tenant("hog").gone {
		t.Error("the hog has outlived the maximum pod grace")
	}
}

func TestSecondRequestOnlyShortensAGrace(t *testing.T) {
	w := stubbornPair(t).setAvailable(10*gi).request(time.Hour, false, "hog").request(10*time.Second, false, "hog").request(time.Hour, false, "hog")
	w.run(9 * time.Second).want(Stop)
	w.run(2*time.Second).want(Stop, "hog")
}
