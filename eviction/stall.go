package eviction

// describeStall expresses a stall as a shortage. A stall has no level to restore, so the shortfall is the memory
// that pods keep losing to reclaim, which is their rate.
func (s *shortage) describeStall() {
	s.ranking = s.rank(s.observation, &s.account)
	s.shortfall = max(s.Summary.Memory.Capacity/stallShare, 1)
	for _, e := range s.ranking {
		e.forecast = usedIn(watchPeriod, e.rate)
		// A pod loses the same pages over and over, as fast as the disk gives them back. Counting each time
		// would make a need that only its own eviction could meet.
		lacks := min(e.forecast, e.usage.Amount)
		e.relief, s.shortfall = sum(e.relief, lacks), sum(s.shortfall, lacks)
	}
	s.relief = s.findRelief()
}

// stallAtOwnLimits holds when the pods that wait at their own limits explain the stall.
func (s *shortage) stallAtOwnLimits() verdict {
	if !s.row.stall {
		return verdict{}
	}
	excused := s.total(func(e *entry) int64 { return s.Summary.Pods[e.pod.UID].OwnLimitStall })
	return nobodyIf(s.reading.Available+excused >= s.Value, CodeOwnLimitStall, "the stall is that of pods at their own limits")
}
