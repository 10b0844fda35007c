package recording

import (
	"slices"
	"testing"
	"time"

	"github.com/evictd/evictd/eviction"
)

func TestAVerdictIsToldOnceBetweenActions(t *testing.T) {
	s := newTimeline()
	measuring, nobody := outline{Verdicts: []string{"measuring"}}, outline{Verdicts: []string{"nobody"}}
	reclaiming := outline{Verdicts: []string{"garbage"}, Actions: []eviction.Action{{Kind: eviction.Reclaim, Signal: "disk"}}}
	for _, o := range []outline{measuring, nobody, measuring, nobody, reclaiming, {Verdicts: reclaiming.Verdicts}, nobody, measuring, nobody} {
		s.add(time.Time{}, o, false)
	}
	var listed []string
	for _, event := range s.end() {
		listed = append(listed, event.Text)
	}
	if want := []string{"measuring", "nobody", "garbage", "reclaim for disk", "nobody", "measuring", "nobody"}; !slices.Equal(listed, want) {
		t.Errorf("got %q, want %q", listed, want)
	}
}

func TestVerdictIsNotRepeatedForNewAmounts(t *testing.T) {
	s := newTimeline()
	for _, reason := range []eviction.Reason{
		{Code: eviction.CodeUnownedGrowth, Verdict: "gained 10Mi"},
		{Code: eviction.CodeUnownedGrowth, Verdict: "gained 11Mi"},
		{Code: eviction.CodeTooLittleToFree, Verdict: "too little"},
	} {
		s.add(time.Time{}, outlineOf(eviction.Decision{Thresholds: []eviction.ThresholdStatus{
			{Threshold: eviction.Threshold{Signal: "a"}, Reason: &reason}, {Threshold: eviction.Threshold{Signal: "b"}, Reason: &reason},
		}}), false)
	}
	var listed []string
	for _, event := range s.end() {
		listed = append(listed, event.Text)
	}
	if want := []string{"a: gained 10Mi", "b: gained 10Mi", "a: too little", "b: too little"}; !slices.Equal(listed, want) {
		t.Errorf("got %q, want %q", listed, want)
	}
}
