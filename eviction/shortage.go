package eviction

import (
	"slices"
	"time"

	"github.com/evictd/evictd/stats"
)

// stallShare is the part of the node's memory, as a divisor, that an eviction
// must free to be worth making against a stall.
const stallShare = 20

// shortage is a tripped threshold, with the pods that could relieve it.
type shortage struct {
	*watch
	episode   *episode
	ranking   []*entry
	shortfall int64
	decline   int64
	// present means that the decline goes on now, or would but for a freeze.
	present bool
	// telling is the least growth that is a real part of the decline.
	telling int64
}

func (p *pass) shortageOf(w *watch) *shortage {
	s := &shortage{watch: w, episode: p.episodeOf(w.pool)}
	s.ranking = p.rank(w)
	if s.stalled() {
		// A stall has no level to restore. What is missing is the memory that pods
		// keep losing to reclaim.
		s.shortfall = max(p.Summary.Memory.Capacity/stallShare, 1)
		s.decline = s.growthOf(func(*entry) bool { return true })
		return s
	}
	s.shortfall = w.target - w.reading.Available
	heldBack := s.growthOf(func(e *entry) bool { return p.isFrozen(e.pod.UID) })
	s.decline = max(w.rate(w.reading.Decline), heldBack)
	s.present = max(w.reading.Decline.Recent, heldBack) >= s.pool.Resource.noise() || p.holds(s.pool)
	if !s.declining() {
		s.decline = 0
	}
	s.telling = s.decline / 10
	if s.growthOf((*entry).candidate) >= mostOf(s.decline) {
		// Many pods may share the decline, none with a tenth of it.
		var fastest int64
		for _, e := range s.ranking {
			if e.candidate() {
				fastest = max(fastest, e.growth)
			}
		}
		s.telling = min(s.telling, fastest/2)
	}
	return s
}

func (s *shortage) stalled() bool   { return s.Threshold.Signal == MemoryStall }
func (s *shortage) need() int64     { return sum(s.shortfall, ahead(s.decline)) }
func (s *shortage) declining() bool { return s.decline >= s.pool.Resource.noise() }

// urgent reports whether the resource is about to run out.
func (s *shortage) urgent() bool {
	return s.present && timeToUse(s.reading.Available, s.decline) < time.Second
}

// canWait reports whether there is room to spare, also for a leak too slow to be a trend.
func (s *shortage) canWait() bool {
	return ahead(s.decline) < s.reading.Available && (!s.Threshold.hard() || s.reading.Available >= s.Value/2)
}

// grows reports whether the pod has enough of a part in the decline for it to matter.
func (s *shortage) grows(e *entry) bool {
	return s.declining() && e.growth >= max(s.telling, s.pool.Resource.noise())
}

// exhausts reports whether the pod's own growth would soon use up what is left.
func (s *shortage) exhausts(e *entry) bool {
	return !s.stalled() && s.grows(e) && ahead(e.growth) >= s.reading.Available
}

// causes reports whether the pod's growth is the heart of the trouble.
func (s *shortage) causes(e *entry) bool {
	return s.exhausts(e) || s.fillsForGood(e) || s.declining() && ahead(e.growth) >= s.need()/2
}

// fillsForGood reports whether the pod causes the decline with what would stay after
// it. Its relief can then never meet the need, and to spare it for that would cost
// every other pod in turn.
func (s *shortage) fillsForGood(e *entry) bool {
	return s.declining() && e.growth >= s.decline/2 && e.usage.Kept > e.frees()
}

func (s *shortage) growthOf(counts func(*entry) bool) (total int64) {
	for _, e := range s.ranking {
		if counts(e) {
			total = sum(total, e.growth)
		}
	}
	return total
}

// mostOf allows for node and pods not being read at the same instant.
func mostOf(amount int64) int64 { return amount - amount/4 }

// cover walks the ranking until the reliefs meet the need, then spares each pod
// that the rest can do without. It returns nothing if no set meets the need.
func (s *shortage) cover(need int64, relief func(*entry) int64) (needed, spared []*entry) {
	var total int64
	for _, e := range s.ranking {
		if total >= need {
			break
		}
		if e.candidate() && e.known && relief(e) > 0 {
			needed = append(needed, e)
			total = sum(total, relief(e))
		}
	}
	if total < need || len(needed) == 0 {
		return nil, nil
	}

	// The last pod is the one that met the need. Going back from it spares the
	// most deserving first.
	takesOneWithin := !needed[len(needed)-1].above()
	for i := len(needed) - 2; i >= 0; i-- {
		if e := needed[i]; total-relief(e) >= need && !s.fillsForGood(e) && (!e.above() || !takesOneWithin) {
			total -= relief(e)
			spared = append(spared, e)
			needed[i] = nil
		}
	}
	return slices.DeleteFunc(needed, func(e *entry) bool { return e == nil }), spared
}

// choice is the pod to evict now, if any, and the rest of the working.
type choice struct {
	victim         *entry
	needed, spared []*entry
}

func (s *shortage) choose() choice {
	needed, spared := s.cover(s.need(), (*entry).relief)
	if len(needed) == 0 {
		return s.chooseExhausting()
	}
	return choice{s.firstAmong(needed), needed, spared}
}

func (s *shortage) chooseExhausting() choice {
	for _, e := range s.ranking {
		if e.candidate() && s.exhausts(e) {
			return choice{victim: e}
		}
	}
	return choice{}
}

// firstAmong picks which of the needed pods goes now. Rates are estimates, and
// their error can draw a pod into the set, so the surest member goes first and
// the next look spares the rest if it can.
func (s *shortage) firstAmong(needed []*entry) *entry {
	sameSide := func(e *entry) bool { return e.above() == needed[0].above() }
	for _, e := range needed {
		if sameSide(e) && s.causes(e) {
			return e
		}
	}
	evenIfSteady, _ := s.cover(s.shortfall, (*entry).frees)
	for _, e := range needed {
		if sameSide(e) && slices.Contains(evenIfSteady, e) {
			return e
		}
	}
	return needed[0]
}

// seal gives each candidate its fate.
func (s *shortage) seal(c choice) {
	for _, e := range s.ranking {
		switch {
		case e.fate != FateUndecided:
		case len(c.needed) > 0 && e.relief() > 0:
			e.fate = FateNotReached
		default:
			e.fate = FateNoHelp
		}
	}
	for _, e := range c.spared {
		e.fate = FateSpared
	}
	for _, e := range c.needed {
		e.fate = FateNext
	}
	if c.victim != nil {
		c.victim.fate = FateVictim
	}
}

// unowned returns what is in use by no pod, if that is known.
func (s *shortage) unowned() *int64 {
	if s.stalled() {
		return nil
	}
	rest := s.reading.Capacity - s.reading.Available
	for _, e := range s.ranking {
		if !e.known {
			return nil
		}
		rest = max(rest-e.usage.Amount, 0)
	}
	return &rest
}

func (s *shortage) reason(summary *stats.Summary, verdict string) *Reason {
	filesystem, _ := summary.Filesystem(s.Threshold.Signal.Filesystem())
	reason := &Reason{
		Signal: s.Threshold.Signal, Soft: !s.Threshold.hard(), Mount: filesystem.Mount,
		Threshold: s.Value, Available: s.reading.Available,
		Shortfall: s.shortfall, Decline: s.decline, Need: s.need(),
		Unowned: s.unowned(), Verdict: verdict, Ranking: make([]Rank, len(s.ranking)),
	}
	for i, e := range s.ranking {
		reason.Ranking[i] = e.report()
	}
	return reason
}
