package gc

import (
	"slices"
	"time"

	"github.com/evictd/evictd/stats"
)

// A kubelet lets unused images fill its disk to beyond the agent's thresholds. Where the agent may not remove
// them, they count as available, or pods would be evicted that the kubelet would have spared. That is in a dry
// run, and up to the threshold of a kubelet whose marks are off.

func (c *Collector) pretends(s *source) bool {
	if s.KubeletPolicy == nil || s.PressureOnly {
		return false
	}
	settings := c.settingsOf(s)
	return settings.DryRun || settings.KubeletMarksOff && !settings.KubeletKeepsImages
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

// PretendCollected adds those images to the readings. lead returns how far the agent's threshold on a disk
// of that size lies before the kubelet's.
func (c *Collector) PretendCollected(filesystems []stats.Filesystem, lead func(capacity int64) int64) {
	for _, s := range c.sources {
		if !c.pretends(s) {
			continue
		}
		s.mu.Lock()
		for i := range filesystems {
			if bytes := &filesystems[i].Bytes; filesystems[i].Device == s.imageDevice {
				credit := s.removable
				if !c.Settings().DryRun {
					credit = min(credit, lead(bytes.Capacity))
				}
				bytes.Available = min(bytes.Available+credit, bytes.Capacity)
			}
		}
		s.mu.Unlock()
	}
}

// Pending reports whether those images have yet to be listed.
func (c *Collector) Pending() bool {
	return slices.ContainsFunc(c.sources, func(s *source) bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.imageDevice == 0 && c.pretends(s)
	})
}
