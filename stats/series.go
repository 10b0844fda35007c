package stats

import (
	"slices"
	"time"
)

const (
	recentWindow    = 200 * time.Millisecond
	sustainedWindow = 1500 * time.Millisecond
	driftWindow     = time.Minute
	// shortestSpan is the least time over which a rate means anything.
	shortestSpan = 15 * time.Millisecond
	// seriesLength is about how many samples span a window.
	seriesLength = 30
)

type sample struct {
	time  Instant
	value int64
}

// series is the recent history of one quantity.
type series struct{ samples []sample }

func (s *series) reset() { s.samples = s.samples[:0] }

// add records a sample, and keeps what a rate over the window needs.
func (s *series) add(at Instant, value int64, window time.Duration) {
	n := len(s.samples)
	if n >= 3 && s.samples[n-1].time.Sub(s.samples[n-2].time) < window/seriesLength {
		s.samples = s.samples[:n-1]
	}
	s.samples = append(s.samples, sample{at, value})
	old := 0
	for old+1 < len(s.samples) && at.Sub(s.samples[old+1].time) >= window {
		old++
	}
	s.samples = slices.Delete(s.samples, 0, old)
}

// rate returns the change per second up to the last sample, from the earlier one
// whose age is nearest to the window by ratio, and that age.
func (s *series) rate(window time.Duration) (perSecond int64, span time.Duration) {
	if len(s.samples) == 0 {
		return 0, 0
	}
	last := s.samples[len(s.samples)-1]
	var from sample
	for _, earlier := range s.samples {
		age := last.time.Sub(earlier.time)
		if age < shortestSpan || span != 0 && age.Seconds()*span.Seconds() < window.Seconds()*window.Seconds() {
			break
		}
		from, span = earlier, age
	}
	if span == 0 {
		return 0, 0
	}
	return int64(float64(last.value-from.value) / span.Seconds()), span
}

// trend records a sample and returns the rates up to it.
func (s *series) trend(at Instant, value int64) Trend {
	s.add(at, value, sustainedWindow)
	recent, span := s.rate(recentWindow)
	sustained, _ := s.rate(sustainedWindow)
	return Trend{Known: span != 0, Recent: recent, Sustained: sustained}
}

// gauge is the history of what a node has left of one resource.
type gauge struct{ recent, long series }

func (g *gauge) reset() {
	g.recent.reset()
	g.long.reset()
}

// reading records what is available and returns it with its decline.
func (g *gauge) reading(at Instant, available, capacity int64) Reading {
	available = min(max(available, 0), capacity)
	reading := Reading{Time: at, Available: available, Capacity: capacity, Decline: g.recent.trend(at, -available)}
	g.long.add(at, -available, driftWindow)
	if drift, span := g.long.rate(driftWindow); span >= driftWindow/6 {
		reading.Drift = drift
	}
	return reading
}

// usage records what a pod holds and returns it with its growth.
func (s *series) usage(at Instant, amount, kept int64) Usage {
	return Usage{Time: at, Amount: amount, Kept: min(kept, amount), Growth: s.trend(at, amount)}
}
