package evictor

import (
	"slices"
	"testing"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/pod"
)

func TestPodThatHasGainedIsFrozenBeforeTheSuspects(t *testing.T) {
	decision := eviction.Decision{Thresholds: []eviction.ThresholdStatus{{}, {Reason: &eviction.Reason{}}}}
	for i, uid := range []string{"a", "b", "c"} {
		ref, reason := pod.Ref{UID: uid}, decision.Thresholds[1].Reason
		decision.Actions = append(decision.Actions, eviction.Action{Kind: eviction.Freeze, Pod: ref})
		reason.Ranking = append(reason.Ranking, eviction.Rank{Ref: ref, Gained: int64(i / 2)})
	}
	var order []string
	for _, action := range gainersFirst(decision) {
		order = append(order, action.Pod.UID)
	}
	if !slices.Equal(order, []string{"c", "a", "b"}) || decision.Actions[0].Pod.UID != "a" {
		t.Errorf("the order is %s, and the decision begins with %s", order, decision.Actions[0].Pod.UID)
	}
}
