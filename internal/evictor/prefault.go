package evictor

import (
	"encoding/json"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

// Prefault decides on a made-up node and acts on nothing. MCL_ONFAULT locks code in memory only
// once it has run (mlockall(2)), and the first real eviction must not wait for a thrashing disk.
func Prefault() {
	now := stats.Now()
	rate := stats.Trend{Known: true, Recent: 1 << 30, Sustained: 1 << 30}
	policy := eviction.Policy{Thresholds: []eviction.Threshold{{Signal: eviction.MemoryAvailable, Value: eviction.Value{Quantity: 1 << 30}}}}
	state, decision := eviction.Step(policy, eviction.State{}, eviction.Input{
		Now: now, Pods: []pod.Pod{{}},
		Summary: stats.Summary{
			Memory: stats.Reading{Time: now, Capacity: 1 << 31, Decline: rate},
			Pods:   map[string]stats.Pod{"": {Memory: stats.Usage{Time: now, Amount: 1 << 31, Growth: rate}}},
		},
	})
	_, _ = json.Marshal(checkpoint{State: state, Underway: []Eviction{{Record: journal.Record{Reason: decision.Thresholds[0].Reason}}}})
}
