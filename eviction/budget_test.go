package eviction

import (
	"testing"
	"time"
)

func budgetWorld(t *testing.T, first OutcomeKind) *world {
	return newWorld(t, MemoryAvailable, gi, 900*mi,
		&tenant{name: "guarded", used: 2 * gi, budget: first, grace: 10 * time.Second},
		&tenant{name: "next", used: gi, budget: Accepted, grace: 10 * time.Second})
}

func TestDenialPassesToTheNextCandidate(t *testing.T) {
	w := budgetWorld(t, Refused).soften(time.Second).run(5 * time.Second)
	w.want(Evict, "guarded", "next")
	if w.tenant("guarded").gone || !w.finished[0].Refused || w.finished[1].Refused {
		t.Errorf("finished %+v, want a denial and then an eviction", w.finished)
	}
	if ranking := w.of(Evict)[1].Reason.Ranking; ranking[1].Fate != FateRefused {
		t.Errorf("ranking %+v does not say why the first was passed over", ranking)
	}
}

func TestDeniedEvictionIsAskedForAgainLater(t *testing.T) {
	w := newWorld(t, MemoryAvailable, gi, 900*mi, &tenant{name: "only", used: gi, budget: Refused}).soften(time.Second)
	w.run(firstBackoff).want(Evict, "only")
	w.tenant("only").budget = Accepted
	w.run(3*time.Second).want(Evict, "only", "only")
}

func TestHardThresholdDoesNotAsk(t *testing.T) {
	w := budgetWorld(t, Refused).run(time.Second)
	w.want(Evict, "guarded")
	if evicted := w.of(Evict)[0]; evicted.Ask || evicted.Grace != 0 {
		t.Errorf("got %+v, want a kill", evicted)
	}
}

func TestNoKillWhileTheAnswerIsAwaited(t *testing.T) {
	w := budgetWorld(t, silent).soften(time.Second)
	w.policy.MaxPodGrace = 0
	w.run(time.Minute).want(Stop)
	if asked := w.of(Evict); len(asked) != 1 || !asked[0].Ask || asked[0].Grace != time.Second {
		t.Fatalf("got %+v, want one question, with the least grace", asked)
	}

	w.restart()
	if again := w.step().Actions; len(again) != 1 || !again[0].Ask {
		t.Fatalf("after a restart got %+v, want the question again", again)
	}

	w.policy.Thresholds = append(w.policy.Thresholds, Threshold{Signal: MemoryAvailable, Value: Value{Quantity: gi}})
	if w.run(time.Second); !w.tenant("guarded").gone {
		t.Error("a hard threshold waited for the answer")
	}
}

func TestGraceRunsFromTheAnswer(t *testing.T) {
	w := budgetWorld(t, silent).soften(time.Second).run(8 * time.Second)
	w.outcomes = []Outcome{{Kind: Accepted, UID: "guarded"}}
	w.run(9 * time.Second).want(Stop)
	w.run(2*time.Second).want(Stop, "guarded")
}

func TestEvictionOnRequestKeepsToItsGraceAndBudget(t *testing.T) {
	w := newWorld(t, MemoryAvailable, gi, 50*gi,
		&tenant{name: "stubborn", ignoresTerm: true}, &tenant{name: "guarded", budget: Refused}, &tenant{name: "vital", protected: true})
	w.requests = []Request{{UID: "stubborn", Grace: time.Hour}, {UID: "guarded", Grace: time.Second}, {UID: "vital"}, {UID: "unknown"}}
	w.run(time.Minute).want(Evict, "stubborn", "guarded")
	w.want(Stop)

	w.requests = []Request{{UID: "stubborn"}, {UID: "guarded"}}
	w.run(time.Second)
	for _, one := range w.tenants {
		if one.gone == one.protected {
			t.Errorf("%s: gone is %v", one.name, one.gone)
		}
	}
	if evicting := w.state.Evicting(); len(evicting) > 0 {
		t.Errorf("still evicting %q", evicting)
	}
}

func TestHardThresholdThatChoosesNobodyLeavesABudgetItsSay(t *testing.T) {
	w := budgetWorld(t, silent).soften(time.Second)
	w.policy.Thresholds = append(w.policy.Thresholds, Threshold{Signal: PIDAvailable, Value: Value{Quantity: 2 * w.capacity}})
	w.run(10*time.Second).want(Evict, "guarded")
	w.want(Stop)
}

func TestGraceOfARequestSuspendsNoLimit(t *testing.T) {
	w := newWorld(t, NodeFsAvailable, gi, 50*gi, &tenant{name: "p", limit: gi, growth: 100 * mi, ignoresTerm: true})
	w.requests = []Request{{UID: "p", Grace: 24 * time.Hour}}
	if w.run(time.Minute).want(Stop, "p"); w.of(Stop)[0].Signal != PodStorageLimit {
		t.Errorf("got %+v", w.of(Stop))
	}
}

func TestStreamOfRequestsDoesNotHoldOffAHardThreshold(t *testing.T) {
	w := newWorld(t, NodeFsAvailable, gi, 2*gi, &tenant{name: "hog", used: 5 * gi})
	for i, small := range many(150, tenant{name: "small", immortal: true}) {
		w.tenants, w.requests = append(w.tenants, small), []Request{{UID: small.name}}
		if w.run(100 * time.Millisecond); i == 0 {
			w.setAvailable(900 * mi)
		}
	}
	if !w.tenant("hog").gone {
		t.Error("the hog is still there")
	}
}
