package main

import (
	"testing"

	"github.com/evictd/evictd/eviction"
)

func TestTheNeedIsAccountedFor(t *testing.T) {
	const mi = 1 << 20
	for want, reason := range map[string]eviction.Reason{
		"It was 510Mi short of that plus a minimum reclaim of 500Mi, and steady.": {
			Signal: eviction.NodeFsAvailable, Threshold: 100 * mi, Available: 90 * mi, Shortfall: 510 * mi, Need: 510 * mi,
		},
		"It was 10Mi short, and falling by 20Mi/s. With 10 s of that, the need came to 210Mi.": {
			Signal: eviction.MemoryAvailable, Threshold: 100 * mi, Available: 90 * mi, Shortfall: 10 * mi, Decline: 20 * mi, Need: 210 * mi,
		},
		"The need was 900Mi: a twentieth of the memory, and 10 s of the 50Mi/s that pods lost to reclaim.": {
			Signal: eviction.MemoryStall, Threshold: 8000, Available: 7000, Shortfall: 400 * mi, Decline: 50 * mi, Need: 900 * mi,
		},
	} {
		if got := describeNeed(&reason); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
