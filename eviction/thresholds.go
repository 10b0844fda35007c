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
		w, applies := newWatch(threshold, &p.Summary, p.Now)
		if !applies {
			continue
		}
		if i := slices.IndexFunc(before, func(m metThreshold) bool {
			return m.Signal == threshold.Signal && m.Soft == threshold.Soft
		}); i >= 0 {
			w.Met, w.MetSince, w.Tripped, w.inquiry = true, before[i].Since, before[i].Tripped, before[i].Inquiry
			if !p.within(longestGap, p.state.At) {
				w.MetSince, w.Tripped = p.Now, false
			}
		}
		if w.Known {
			w.compare(p.Now)
		}
		watches = append(watches, &w)
	}
	return watches
}

// newWatch also reports whether the threshold applies to this node.
func newWatch(threshold Threshold, summary *stats.Summary, now stats.Instant) (w watch, applies bool) {
	w = watch{pool: threshold.Signal.pool(summary), reading: threshold.Signal.Reading(summary, now)}
	w.Threshold, w.Known = threshold, w.reading.Time != 0
	yields := threshold.YieldsTo != "" && w.pool == threshold.YieldsTo.pool(summary)
	return w, !w.reading.Absent && !yields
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
