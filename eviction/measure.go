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

	askedAt := cmp.Or(s.AskedAt, p.Now)
	if !p.within(measurePatience, askedAt) || !slices.ContainsFunc(s.ranking, func(e *entry) bool { return s.unanswered(e, askedAt) }) {
		return false
	}
	s.AskedAt = askedAt
	p.measure(Measurement{Resource: s.pool.Resource})
	return true
}

// explained reports whether pods measured just now account for the decline.
func (p *pass) explained(s *shortage) bool {
	recent := s.growthOf(func(e *entry) bool { return p.within(recentUsage, e.usage.Time) })
	return s.declining() && recent >= mostOf(s.decline)
}

// unanswered reports whether a candidate has not been measured since the request.
func (s *shortage) unanswered(e *entry, askedAt stats.Instant) bool {
	// Pods that keep starting must not put the decision off.
	if !e.candidate() || e.tracked > askedAt {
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
