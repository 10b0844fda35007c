package reclaim

import (
	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/stats"
)

// Discount turns a summary into the one that decisions go by.
func (r *Reclaimer) Discount(summary *stats.Summary) {
	r.discountReserves(summary)
	r.Collector.PretendCollected(summary.Filesystems, r.leadOnKubelet)
}

// leadOnKubelet compares the highest hard thresholds on the images' disk, which may be nodefs too.
func (r *Reclaimer) leadOnKubelet(capacity int64) int64 {
	var ours, theirs int64
	for _, t := range r.Settings().Policy.Thresholds {
		if !t.Soft && (t.Signal == eviction.ImageFsAvailable || t.Signal == eviction.NodeFsAvailable) {
			ours, theirs = max(ours, t.Value.Of(capacity)), max(theirs, t.Backstop.Of(capacity))
		}
	}
	if theirs == 0 {
		return 0
	}
	return max(ours-theirs, 0)
}
