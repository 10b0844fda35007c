package gc

import (
	"slices"
	"time"

	"github.com/evictd/evictd/stats"
)

// A kubelet lets unused images fill its disk to beyond the agent's thresholds. A dry run removes none, and
// would report evictions on every such node, so it counts them as available.

func (c *Collector) pretends(s *source) bool {
	return s.KubeletPolicy != nil && !s.PressureOnly && c.Settings().DryRun
}

// noteRemovable adds up the listed sizes of the images that would go before any pod.
func (s *sweep) noteRemovable() {
	settings, now := s.Settings(), time.Now()
	var total int64
	for _, image := range s.images {
		if reason := settings.keepReason(image, now); reason.why == "" || reason.weak {
			total = min(total+min(image.Bytes, maxBytes), maxBytes)
		}
	}
	s.source.mu.Lock()
	defer s.source.mu.Unlock()
	s.source.removable = total
}

// PretendCollected adds to the readings of a dry run what collection would have freed.
func (c *Collector) PretendCollected(filesystems []stats.Filesystem) {
	for _, s := range c.sources {
		if !c.pretends(s) {
			continue
		}
		s.mu.Lock()
		for i := range filesystems {
			if bytes := &filesystems[i].Bytes; filesystems[i].Device == s.imageDevice {
				bytes.Available = min(bytes.Available+s.removable, bytes.Capacity)
			}
		}
		s.mu.Unlock()
	}
}

// Pending reports whether a dry run has yet to learn what it could collect.
func (c *Collector) Pending() bool {
	return slices.ContainsFunc(c.sources, func(s *source) bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.imageDevice == 0 && c.pretends(s)
	})
}
