package monitor

import (
	"testing"
	"time"

	"github.com/evictd/evictd/eviction"
)

func TestCensusYieldsToAKillAndNotToAnUnexplainedShortage(t *testing.T) {
	for name, c := range map[string]struct {
		reason *eviction.Reason
		maxAge time.Duration
		hurry  bool
	}{
		"a crossing is far":     {nil, censusAge, false},
		"a crossing is near":    {nil, censusAge / 10, true},
		"a victim is dying":     {&eviction.Reason{Code: eviction.CodeAwaitingVictim}, 0, true},
		"growth is watched":     {&eviction.Reason{Code: eviction.CodeWatching}, censusAge / 10, false},
		"no pod can be stopped": {&eviction.Reason{Code: eviction.CodeUnownedGrowth, Nobody: true}, censusAge / 10, false},
	} {
		decision := eviction.Decision{Thresholds: []eviction.ThresholdStatus{{Reason: c.reason}}}
		if got := inAHurry(decision, eviction.Measurement{MaxAge: c.maxAge}); got != c.hurry {
			t.Errorf("%s: %v", name, got)
		}
	}
}
