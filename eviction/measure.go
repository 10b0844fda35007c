package eviction

import (
	"cmp"
	"slices"
	"time"

	"github.com/evictd/evictd/stats"
)

const (
	// currentUsage is how long before a request a measurement still answers it.
	currentUsage = 100 * time.Millisecond
	// recentUsage is the age up to which a pod's growth can explain a decline.
	recentUsage = time.Second
	// measurePatience is how long a decision waits for a pod's measurement.
	measurePatience = 30 * time.Second
	// A decline that goes on shows within shortestDoubt. One that is over has left
	// the rates after longestDoubt.
	shortestDoubt = 20 * time.Millisecond
	longestDoubt  = 2500 * time.Millisecond
)

// mustMeasure reports whether the choice has to wait for fresher figures, and
// asks for them.
func (p *pass) mustMeasure(s *shortage, chosen choice) bool {
	if chosen.victim != nil && p.explained(s) && p.within(recentUsage, chosen.victim.usage.Time) && chosen.victim.above() &&
		chosen.victim.growth >= s.decline/2 {
		return false
	}
	// Evicting nobody is safe on older figures, unless time is running out.
	neverAnswered := func(e *entry) bool { return e.candidate() && !e.known && !e.usage.Failed }
	if chosen.victim == nil && !slices.ContainsFunc(s.ranking, neverAnswered) && (!s.urgent() || !p.mayHold(s)) {
		return false
	}

	askedAt := cmp.Or(s.episode.askedAt, p.Now)
	if !p.within(measurePatience, askedAt) || !slices.ContainsFunc(s.ranking, func(e *entry) bool { return s.unanswered(e, askedAt) }) {
		return false
	}
	s.episode.askedAt = askedAt
	p.measure(Measurement{Resource: s.pool.Resource})
	return true
}

// doubtsDecline reports whether the choice rests on a decline that no pod explains
// and that may be over. A pod first measured after its one burst shows no growth,
// while the node's rate still has the burst in it.
func (p *pass) doubtsDecline(s *shortage, chosen choice) bool {
	evenIfSteady, _ := s.cover(s.shortfall, (*entry).frees)
	sure := len(evenIfSteady) == 0
	if chosen.victim != nil {
		sure = s.causes(chosen.victim) || slices.Contains(evenIfSteady, chosen.victim)
	}
	if sure || !s.declining() || p.explained(s) {
		s.episode.doubted = stats.Reading{}
		return false
	}
	if s.episode.doubted.Time == 0 {
		s.episode.doubted = s.reading
	}
	elapsed, dropped := s.reading.Time.Sub(s.episode.doubted.Time), s.episode.doubted.Available-s.reading.Available
	goesOn := elapsed >= shortestDoubt && timeToUse(max(dropped, 0), s.decline) >= elapsed/2
	return !goesOn && elapsed < longestDoubt
}

// explained reports whether pods measured just now account for the decline.
func (p *pass) explained(s *shortage) bool {
	recent := s.growthOf(func(e *entry) bool { return p.within(recentUsage, e.usage.Time) })
	return s.declining() && recent >= mostOf(s.decline)
}

// unanswered reports whether a candidate has not been measured since the request.
func (s *shortage) unanswered(e *entry, askedAt stats.Instant) bool {
	if !e.candidate() {
		return false
	}
	needsRate := (s.declining() || s.stalled()) && !e.usage.Failed
	return e.usage.Time == 0 || askedAt.Sub(e.usage.Time) > currentUsage || needsRate && !e.usage.Growth.Known
}

// measure adds a request, or tightens the same one made earlier in the pass.
func (p *pass) measure(request Measurement) {
	for i, earlier := range p.decision.Measure {
		if earlier.Resource == request.Resource && earlier.UID == request.UID {
			p.decision.Measure[i].MaxAge = min(earlier.MaxAge, request.MaxAge)
			return
		}
	}
	p.decision.Measure = append(p.decision.Measure, request)
}
