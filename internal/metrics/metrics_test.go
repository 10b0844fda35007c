package metrics

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/stats"
)

func TestWhatIsUnknownHasNoSeries(t *testing.T) {
	now := stats.Now()
	snapshot := Snapshot{
		Now:     now,
		Summary: stats.Summary{Memory: stats.Reading{Time: now, Available: 5, Capacity: 9}},
		Decision: eviction.Decision{
			Conditions: []eviction.Condition{{Type: eviction.MemoryPressure, Status: eviction.True}, {Type: eviction.PIDPressure, Status: eviction.Unknown}},
			Thresholds: []eviction.ThresholdStatus{{Threshold: eviction.Threshold{Signal: eviction.PIDAvailable}}},
		},
	}
	answer := httptest.NewRecorder()
	New("1", func() Snapshot { return snapshot }).Handler().ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/metrics", nil))

	for series, want := range map[string]bool{
		`evictd_available_bytes{signal="memory.available"} 5`: true,
		`evictd_condition{condition="MemoryPressure"} 1`:      true,
		`evictd_condition{condition="PIDPressure"}`:           false,
		"evictd_available_pids":                               false,
		"evictd_threshold_":                                   false,
	} {
		if strings.Contains(answer.Body.String(), series) != want {
			t.Errorf("%s: present should be %t in:\n%s", series, want, answer.Body)
		}
	}
}

func TestFirstEvictionOfEachCauseShowsAsAnIncrease(t *testing.T) {
	m := New("1", func() Snapshot { return Snapshot{} })
	m.Expect(eviction.Policy{Thresholds: []eviction.Threshold{{Signal: eviction.PIDAvailable}}})
	answer := httptest.NewRecorder()
	m.Handler().ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/metrics", nil))

	for _, signal := range []string{"pid.available", "ephemeralpodfs.limit", "ephemeralcontainerfs.limit", "emptydirfs.limit", "manual"} {
		if !strings.Contains(answer.Body.String(), `evictd_evictions_total{signal="`+signal+`"} 0`) {
			t.Errorf("the evictions for %s do not start at zero", signal)
		}
	}
}
