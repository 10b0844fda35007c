package recording

import (
	"slices"
	"testing"
	"time"

	"github.com/evictd/evictd/eviction"
)

func TestAVerdictIsToldOnceBetweenActions(t *testing.T) {
	s := newStory()
	measuring, nobody := outline{Verdicts: []string{"measuring"}}, outline{Verdicts: []string{"nobody"}}
	reclaiming := outline{Verdicts: []string{"garbage"}, Actions: []eviction.Action{{Kind: eviction.Reclaim, Signal: "disk"}}}
	for _, o := range []outline{measuring, nobody, measuring, nobody, reclaiming, {Verdicts: reclaiming.Verdicts}, nobody, measuring, nobody} {
		s.tell(time.Time{}, o, false)
	}
	var told []string
	for _, event := range s.end() {
		told = append(told, event.Text)
	}
	if want := []string{"measuring", "nobody", "garbage", "reclaim for disk", "nobody", "measuring", "nobody"}; !slices.Equal(told, want) {
		t.Errorf("got %q, want %q", told, want)
	}
}
