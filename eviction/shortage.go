package eviction

import (
	"slices"
	"time"
)

// shortage is a tripped threshold, with all that the checks go by.
type shortage struct {
	*observation
	// pass is only read.
	*pass
	episode episode
	account account
	ranking []*entry

	// shortfall is what is missing to reach the target.
	shortfall int64
	// margin is the stretch from the threshold to exhaustion, or to the backstop. room is what is left of it.
	margin, room int64
	// leading means that, but for the agent, nothing would happen yet, even by the kubelet's count.
	leading bool
	// decline is how fast the resource goes just now, or would but for a freeze.
	decline int64
	// swings is how far all the pods together are below their records.
	swings int64
	// unstoppable is the ongoing gain of what cannot be evicted, or is dying already. It is not held against any
	// pod.
	unstoppable int64
	// unownedForecast is what lasting growth that is no pod's will add within the horizon.
	unownedForecast int64

	relief relief
	// runaway is the pod that must be stopped now, and leak one that will have to be. Either may be nil.
	runaway, leak *entry
}

func (p *pass) shortageOf(o *observation) *shortage {
	s := &shortage{observation: o, pass: p, episode: *p.episodeOf(o.pool)}
	if o.row.stall {
		s.describeStall()
		return s
	}
	s.account = *p.accountOf(o.Threshold.Signal)
	s.ranking, s.shortfall = p.rank(o, &s.account), o.Target-o.reading.Available
	s.margin, s.room = o.Value, o.reading.Available
	// Once past the backstop, there is only exhaustion left to prevent.
	if backstop := o.Threshold.Backstop.Of(o.reading.Capacity); backstop < min(s.room, s.margin) {
		s.margin, s.room = s.margin-backstop, s.room-backstop
		s.leading = o.Threshold.Lead && s.room-o.reading.ActiveCache > s.margin/minorShare
	}
	frozen := s.total(func(e *entry) int64 { return when(p.isFrozen(e.pod.UID), e.rate) })
	if decline := max(o.rate(o.reading.Decline), frozen); decline >= s.noise() {
		s.decline = decline
	}
	// A small rise in the host's own memory, once watched, is not the cause of the shortage.
	if o.pool.Resource == Memory && !p.within(watchPeriod, o.MetSince) && s.account.Unowned.Gained < min(memoryCreep, s.shortfall/4) {
		s.account.Unowned = growth{}
	}
	if s.account.Unowned.lasting(p.Now) {
		s.unownedForecast = s.account.Unowned.over(s.horizon(), p.Now)
	}
	s.unownedForecast = sum(s.unownedForecast, s.forecastBetweenRuns())
	s.swings = s.total(func(e *entry) int64 { return e.growth.swing() })
	s.unstoppable = sum(s.account.Unowned.gain(p.Now), s.total(func(e *entry) int64 { return when(!e.pod.Evictable() || s.dying(e), s.gain(e)) }))
	s.relief, s.runaway, s.leak = s.findRelief(), s.findRunaway(), s.findLeak()
	return s
}

func (s *shortage) noise() int64           { return s.pool.Resource.noise() }
func (s *shortage) horizon() time.Duration { return s.pool.Resource.traits().horizon }

// falling reports whether the decline goes on at this moment, and is not just a burst that is over.
func (s *shortage) falling() bool {
	return s.decline > 0 && (s.reading.Decline.Recent >= s.noise() || s.freezes(s.pool))
}

// urgent reports whether the resource would be gone before the agent could act again.
func (s *shortage) urgent() bool { return s.falling() && usedIn(reactionTime, s.decline) > s.room }

func (s *shortage) total(amount func(*entry) int64) int64 { return totalOf(s.ranking, amount) }

func totalOf(pods []*entry, amount func(*entry) int64) (total int64) {
	for _, e := range pods {
		total = sum(total, amount(e))
	}
	return total
}

func when(holds bool, amount int64) int64 {
	if holds {
		return amount
	}
	return 0
}

// firstOfLargest returns the first in rank of the pods whose amount is at least half the largest, or nil if none
// has any. Figures that close are not told apart.
func firstOfLargest(pods []*entry, amount func(*entry) int64) *entry {
	var most int64
	for _, e := range pods {
		most = max(most, amount(e))
	}
	if most == 0 {
		return nil
	}
	return pods[slices.IndexFunc(pods, func(e *entry) bool { return amount(e) >= most-most/2 })]
}
