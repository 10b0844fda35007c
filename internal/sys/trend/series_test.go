package trend

import (
	"testing"
	"time"
)

// follow samples a quantity every step for the period, and returns the last trend.
func follow(s *Series, step, period time.Duration, value func(time.Duration) int64) (trend Rates) {
	for at := time.Duration(0); at <= period; at += step {
		trend = s.Record(time.Hour+at, value(at))
	}
	return trend
}

func TestTrendOfASteadyRateAtAnyPace(t *testing.T) {
	for _, step := range []time.Duration{time.Millisecond, 37 * time.Millisecond, time.Second, 4 * time.Second} {
		var s Series
		trend := follow(&s, step, 20*time.Second, func(at time.Duration) int64 { return at.Microseconds() })
		if !trend.Known || max(trend.Recent, trend.Sustained) > 1_000_000 || min(trend.Recent, trend.Sustained) < 999_999 {
			t.Errorf("every %s: %+v, want a million a second", step, trend)
		}
		if len(s.samples) > seriesLength+3 {
			t.Errorf("every %s: %d samples kept", step, len(s.samples))
		}
	}
}

func TestRecentShowsAnOnsetAndSustainedABurst(t *testing.T) {
	onset := follow(new(Series), 10*time.Millisecond, 5*time.Second, func(at time.Duration) int64 { return max(at-4700*time.Millisecond, 0).Milliseconds() })
	if onset.Recent < 999 || onset.Sustained > 250 {
		t.Errorf("0.3 s into a rate of 1000: %+v", onset)
	}
	burst := follow(new(Series), 10*time.Millisecond, 5900*time.Millisecond, func(at time.Duration) int64 { return int64(at/time.Second) * 1000 })
	if burst.Recent != 0 || burst.Sustained < 600 {
		t.Errorf("between bursts of 1000 a second: %+v", burst)
	}
}

func TestTrendNeedsTwoSamplesSomeWayApart(t *testing.T) {
	if trend := follow(new(Series), time.Millisecond, ShortestSpan-time.Millisecond, func(at time.Duration) int64 { return int64(at) }); trend != (Rates{}) {
		t.Errorf("%+v", trend)
	}
}
