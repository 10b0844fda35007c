package cli

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/inspect"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/sys/draw"
)

func TestTheNeedIsAccountedFor(t *testing.T) {
	const mi = 1 << 20
	for want, reason := range map[string]eviction.Reason{
		"It was 510Mi short of that plus a minimum reclaim of 500Mi, and steady.": {
			Signal: eviction.NodeFsAvailable, Threshold: 100 * mi, Available: 90 * mi, Shortfall: 510 * mi, Need: 510 * mi,
		},
		"It was 10Mi short, and falling by 20Mi/s at that moment. With 10 s of that, the need came to 210Mi.": {
			Signal: eviction.MemoryAvailable, Threshold: 100 * mi, Available: 90 * mi, Shortfall: 10 * mi, Decline: 20 * mi, Need: 210 * mi,
		},
		"It was 10Mi short. Growth that had lasted would add 600Mi in ten minutes, so the need came to 610Mi.": {
			Code: eviction.CodeRelief, Signal: eviction.MemoryAvailable, Threshold: 100 * mi, Available: 90 * mi, Shortfall: 10 * mi, Decline: mi, Need: 610 * mi,
		},
		"It was 5 short. Growth that had lasted would add 3600 in an hour, so the need came to 3605.": {
			Code: eviction.CodeRelief, Signal: eviction.NodeFsInodesFree, Threshold: 100, Available: 95, Shortfall: 5, Decline: 1, Need: 3605,
		},
		"It was 10Mi short.": {
			Code: eviction.CodeRelief, Signal: eviction.MemoryAvailable, Threshold: 100 * mi, Available: 90 * mi, Shortfall: 10 * mi, Need: 10 * mi,
		},
		"It was 20Mi short.": {
			Code: eviction.CodeRunaway, Signal: eviction.MemoryAvailable, Threshold: 100 * mi, Available: 80 * mi, Shortfall: 20 * mi, Decline: mi, Need: 620 * mi,
		},
		"The need was 900Mi: a twentieth of the memory, and 10 s of the 50Mi/s that pods lost to reclaim, up to their own size.": {
			Signal: eviction.MemoryStall, Threshold: 8000, Available: 7000, Shortfall: 400 * mi, Decline: 50 * mi, Need: 900 * mi,
		},
	} {
		if got := describeNeed(&reason); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestEvictionIsExplainedByWhatItWasDecidedOn(t *testing.T) {
	const mi = 1 << 20
	gained := eviction.Rank{Usage: mebibytes(400), Gained: 300 * mi, GainedOver: 12 * time.Second, Growth: 25 * mi, Fate: eviction.FateVictim}
	rated := eviction.Rank{Usage: mebibytes(400), Growth: 25 * mi, Fate: eviction.FateVictim}
	for name, c := range map[string]struct {
		reason      eviction.Reason
		want, never []string
	}{
		"a runaway": {
			eviction.Reason{Code: eviction.CodeRunaway, Ranking: []eviction.Rank{gained}, UnownedGained: 3 * mi, UnownedGainedOver: time.Millisecond},
			[]string{"Runaway: ", "It had gained 300Mi in 12s.", "GAINED", "300Mi in 12s victim", "no pod had gained 3Mi in 1s."}, []string{"/s"},
		},
		"relief from a steady pod": {
			eviction.Reason{Code: eviction.CodeRelief, Ranking: []eviction.Rank{{Usage: mebibytes(400), Fate: eviction.FateVictim}}},
			[]string{"Relief: "}, []string{"/s", "had gained"},
		},
		"a stall": {
			eviction.Reason{Code: eviction.CodeRelief, Signal: eviction.MemoryStall, Ranking: []eviction.Rank{rated}},
			[]string{"Relief: ", "RECLAIMED", "25Mi/s victim"}, []string{"GAINED"},
		},
		"a pod's own limit": {
			eviction.Reason{Code: eviction.CodeOverLimit, Signal: eviction.PodStorageLimit, Threshold: 10 * mi, Shortfall: 11 * mi, Ranking: []eviction.Rank{rated}},
			[]string{"a limit of its own, of 10Mi."}, []string{"threshold", "minimum reclaim", "Ranking"},
		},
		"a record with no code": {
			eviction.Reason{Ranking: []eviction.Rank{rated}},
			[]string{"RATE THEN", "25Mi/s victim"}, []string{"Ground", "GAINED"},
		},
	} {
		page := &draw.Page{Width: 200}
		drawEviction(page, inspect.PastEviction{Record: journal.Record{Reason: &c.reason}}, time.Now())
		text := strings.Join(strings.Fields(page.String()), " ")
		for _, want := range c.want {
			if !strings.Contains(text, want) {
				t.Errorf("%s: no %q in:\n%s", name, want, page)
			}
		}
		for _, never := range c.never {
			if strings.Contains(text, never) {
				t.Errorf("%s: %q is in:\n%s", name, never, page)
			}
		}
	}
}

func TestLineShowsGainsOnceThereAreAnyAndElseTheRateOfTheMoment(t *testing.T) {
	for want, rank := range map[string]eviction.Rank{
		"RATE NOW": {Usage: mebibytes(40), Growth: 100 << 20},
		"GAINED":   {Usage: mebibytes(40), Growth: 100 << 20, Gained: 20 << 20},
	} {
		if got := lineTable(eviction.MemoryAvailable, []eviction.Rank{rank}).Headings; !slices.Contains(got, want) {
			t.Errorf("got %q, want %s", got, want)
		}
	}
}

func TestProtectedPodThatLostAProcessIsToldSo(t *testing.T) {
	page, database := &draw.Page{Width: 200}, &inspect.Pod{}
	database.Protected, database.ProtectedOnRequest = true, true
	kill := journal.Record{Action: journal.KillProcess, Message: "Only process 7 was killed.", Freed: mebibytes(300)}
	drawExplanation(page, inspect.Explanation{Pod: database, ProcessKills: []journal.Record{kill}}, true, time.Now())
	if text := page.String(); strings.Contains(text, "never evicted") || !strings.Contains(text, kill.Message) || !strings.Contains(text, "held 300Mi") {
		t.Errorf("got:\n%s", text)
	}
}
