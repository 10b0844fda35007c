// Package trend works out rates from samples. Times are those since boot, and come from
// the caller, so the simulator runs the same code as the agent.
package trend

import (
	"slices"
	"time"
)

const (
	recentWindow = 200 * time.Millisecond
	// SustainedWindow is the time that Rates.Sustained covers.
	SustainedWindow = 1500 * time.Millisecond
	driftWindow     = time.Minute
	// ShortestSpan is the least time over which a rate means anything.
	ShortestSpan = 15 * time.Millisecond
	// seriesLength is about how many samples span a window.
	seriesLength = 30
)

// Rates converts to a stats.Trend.
type Rates struct {
	Known             bool
	Recent, Sustained int64
}

type sample struct {
	time  time.Duration
	value int64
}

// Series is the recent history of one quantity.
type Series struct{ samples []sample }

// Reset forgets the samples.
func (s *Series) Reset() { s.samples = s.samples[:0] }

// Add records a sample, and keeps what a rate over the window needs.
func (s *Series) Add(at time.Duration, value int64, window time.Duration) {
	n := len(s.samples)
	if n >= 3 && s.samples[n-1].time-s.samples[n-2].time < window/seriesLength {
		s.samples = s.samples[:n-1]
	}
	s.samples = append(s.samples, sample{at, value})
	old := 0
	for old+1 < len(s.samples) && at-s.samples[old+1].time >= window {
		old++
	}
	s.samples = slices.Delete(s.samples, 0, old)
}

// Rate returns the change per second up to the last sample, and the time that it spans. It starts from the sample
// whose age is nearest to the window, as a ratio.
func (s *Series) Rate(window time.Duration) (perSecond int64, span time.Duration) {
	for _, earlier := range s.samples {
		last := s.samples[len(s.samples)-1]
		age := last.time - earlier.time
		if age < ShortestSpan || span != 0 && float64(age)*float64(span) < float64(window)*float64(window) {
			break
		}
		perSecond, span = int64(float64(last.value-earlier.value)/age.Seconds()), age
	}
	return perSecond, span
}

// Rising reports whether the last sample is above the first.
func (s *Series) Rising() bool {
	return len(s.samples) > 0 && s.samples[len(s.samples)-1].value > s.samples[0].value
}

// Record adds a sample and returns the rates up to it.
func (s *Series) Record(at time.Duration, value int64) Rates {
	s.Add(at, value, SustainedWindow)
	recent, span := s.Rate(recentWindow)
	sustained, _ := s.Rate(SustainedWindow)
	return Rates{Known: span != 0, Recent: recent, Sustained: sustained}
}

// Gauge is the history of what a node has left of one resource.
type Gauge struct{ recent, long Series }

// Reset forgets the samples.
func (g *Gauge) Reset() {
	g.recent.Reset()
	g.long.Reset()
}

// Record adds what is available. It returns the decline, and the drift: the decline per
// second over about a minute, which is zero at first.
func (g *Gauge) Record(at time.Duration, available int64) (decline Rates, drift int64) {
	g.long.Add(at, -available, driftWindow)
	if rate, span := g.long.Rate(driftWindow); span >= driftWindow/6 {
		drift = rate
	}
	return g.recent.Record(at, -available), drift
}
