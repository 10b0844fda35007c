package eviction

import (
	"cmp"
	"slices"

	"github.com/evictd/evictd/stats"
)

// awaitUsage holds when a pod that has never been measured may be the cause, or when time is
// running out and no measured pod explains why.
func (s *shortage) awaitUsage() verdict {
	neverMeasured := s.within(longTimeout, s.MetSince) && slices.ContainsFunc(s.ranking, func(e *entry) bool {
		return e.candidate() && !e.known && !e.usage.Failed
	})
	if !s.explained() && (neverMeasured || s.urgent() && s.mayFreeze()) {
		return s.awaitMeasurement()
	}
	return verdict{}
}

// onceMeasured puts off an eviction until every candidate has been measured afresh, unless the
// victim's own growth explains the decline. A pod that was measured out of turn only seems to rank first, so
// that will do for none but a runaway.
func (s *shortage) onceMeasured(v verdict) verdict {
	overtook := s.Summary.Overtaken.Cgroups
	if s.pool.Resource.onDisk() {
		overtook = s.Summary.Overtaken.Disk
	}
	outOfTurn := overtook && v.victim != s.runaway
	if e := v.victim; e == nil || !outOfTurn && s.explained() && s.within(reactionTime, e.usage.Time) && e.above() && e.rate >= s.decline/2 {
		return v
	}
	return cmp.Or(s.awaitMeasurement(), v)
}

func (s *shortage) awaitMeasurement() verdict {
	askedAt := cmp.Or(s.askedAt, s.Now)
	missing := slices.ContainsFunc(s.ranking, func(e *entry) bool { return s.awaitsMeasurement(e, askedAt) })
	return waitIf(missing && s.within(longTimeout, askedAt), CodeMeasuring, "measuring the pods")
}

// explained reports whether pods measured just now account for the decline. They are not read at
// the same instant as the node, so three quarters will do.
func (s *shortage) explained() bool {
	current := s.total(func(e *entry) int64 { return when(s.within(reactionTime, e.usage.Time), e.rate) })
	return s.decline > 0 && current >= s.decline-s.decline/4
}

// awaitsMeasurement reports whether a candidate has not been measured since the request.
func (s *shortage) awaitsMeasurement(e *entry, askedAt stats.Instant) bool {
	// Pods that keep starting must not put the decision off.
	if !e.candidate() || e.tracked > askedAt {
		return false
	}
	needsRate := (s.decline > 0 || s.row.stall) && !e.usage.Failed
	return e.usage.Time == 0 || askedAt.Sub(e.usage.Time) > freshUsage || needsRate && !e.usage.Growth.Known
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
