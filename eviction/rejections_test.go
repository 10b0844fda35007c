package eviction

import (
	"testing"
	"time"

	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

func TestRejectedPodsOfOneOwnerAreDeletedEverLater(t *testing.T) {
	var state State
	now := stats.Instant(1)
	delayFor := func(owner string) time.Duration {
		var decision Decision
		state, decision = Step(Policy{}, state.Restarted(), Input{Now: now, Rejections: []Rejection{{Pod: pod.Ref{UID: "new"}, Owner: owner}}})
		if len(decision.Actions) != 1 || decision.Actions[0].Kind != Delete || decision.Actions[0].Pod.UID != "new" {
			t.Fatalf("the actions are %+v", decision.Actions)
		}
		return decision.Actions[0].Grace
	}
	for _, seconds := range []int{0, 5, 10, 20, 40, 80, 160, 300, 300} {
		delay, want := delayFor("a"), time.Duration(seconds)*time.Second
		if delay != want || delayFor("a") != want || delayFor("") != 0 {
			t.Fatalf("a round is put off by %v, want %v", delay, want)
		}
		now = now.Add(delay + time.Millisecond)
	}
	if now = now.Add(ownerMemory); delayFor("a") != 0 {
		t.Error("a quiet owner is not forgotten")
	}
}
