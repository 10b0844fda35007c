package eviction

import (
	"slices"
	"time"

	"github.com/evictd/evictd/stats"
)

const (
	// A decline is watched for usualDoubt, or for hurriedDoubt if the resource would
	// be gone within littleTime. A burst has left the rates after longestDoubt.
	usualDoubt   = 500 * time.Millisecond
	hurriedDoubt = 20 * time.Millisecond
	littleTime   = 2 * time.Second
	longestDoubt = 2500 * time.Millisecond
)

// doubtsDecline reports whether the choice rests on a decline that may be one burst.
// Thresholds are mostly crossed by a burst, and ten seconds of its rate would point
// at the wrong pod.
func (p *pass) doubtsDecline(s *shortage, chosen choice) bool {
	hurried := s.present && timeToUse(s.reading.Available, s.decline) < littleTime
	trend := s.reading.Decline
	established := s.present && trend.Sustained >= trend.Recent/2 && p.explained(s)
	if !s.declining() || s.stalled() || established || s.sameIfSteady(chosen) || hurried && chosen.victim != nil && s.causes(chosen.victim) {
		s.Doubted = stats.Reading{}
		return false
	}

	if s.Doubted.Time == 0 {
		s.Doubted = s.reading
	}
	least := usualDoubt
	if hurried {
		least = hurriedDoubt
	}
	elapsed, dropped := s.reading.Time.Sub(s.Doubted.Time), max(s.Doubted.Available-s.reading.Available, 0)
	goesOn := s.present && elapsed >= least && timeToUse(dropped, max(trend.Sustained, s.pool.Resource.noise())) >= elapsed/2
	return !goesOn && elapsed < longestDoubt
}

// sameIfSteady reports whether the choice would stand with no decline at all.
func (s *shortage) sameIfSteady(chosen choice) bool {
	needed, _ := s.cover(s.shortfall, (*entry).frees)
	return chosen.victim == nil && len(needed) == 0 || slices.Contains(needed, chosen.victim)
}
