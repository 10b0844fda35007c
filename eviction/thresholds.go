package eviction

import (
	"slices"
	"time"

	"github.com/evictd/evictd/stats"
)

// longestGap is how long the node may go unwatched before a soft threshold can no
// longer be taken to have been met throughout.
const longestGap = time.Minute

// watch is a threshold as this pass sees it.
type watch struct {
	ThresholdStatus
	pool    pool
	reading stats.Reading
	// target is the value plus minimum reclaim.
	target int64
	inquiry
}

func (p *pass) evaluateThresholds() []*watch {
	before := p.state.Met
	watches := make([]*watch, 0, len(p.policy.Thresholds))
	for _, threshold := range p.policy.Thresholds {
		reading := threshold.Signal.Reading(&p.Summary, p.Now)
		if reading.Absent || p.yields(threshold) {
			continue
		}
		w := &watch{pool: threshold.Signal.pool(&p.Summary), reading: reading}
		w.Threshold, w.Known = threshold, reading.Time != 0
		if i := slices.IndexFunc(before, func(m metThreshold) bool {
			return m.Signal == threshold.Signal && m.Soft == threshold.Soft
		}); i >= 0 {
			w.Met, w.MetSince, w.Tripped, w.inquiry = true, before[i].Since, before[i].Tripped, before[i].inquiry
			if !p.within(longestGap, p.state.At) {
				w.MetSince, w.Tripped = p.Now, false
			}
		}
		if w.Known {
			w.compare(p.Now)
		}
		watches = append(watches, w)
	}
	return watches
}

func (p *pass) yields(threshold Threshold) bool {
	if threshold.YieldsTo == "" {
		return false
	}
	own, other := threshold.Signal.pool(&p.Summary), threshold.YieldsTo.pool(&p.Summary)
	return own == other
}

func (w *watch) compare(now stats.Instant) {
	w.Value = w.Threshold.Value.Of(w.reading.Capacity)
	if w.Threshold.Signal == MemoryStall {
		w.Value = max(w.reading.Capacity-w.Value, 0)
	}
	w.target = sum(w.Value, w.Threshold.MinimumReclaim.Of(w.reading.Capacity))

	wasMet := w.Met
	w.Met = w.reading.Available < w.Value || w.Tripped && w.reading.Available < w.target
	switch {
	case !w.Met:
		w.MetSince = 0
	case !wasMet:
		w.MetSince = now
	}
	w.Tripped = w.Met && (w.Threshold.hard() || now.Sub(w.MetSince) >= w.Threshold.Grace)
}
