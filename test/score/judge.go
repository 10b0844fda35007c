package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/evictd/evictd/test/node"
)

// A healthy node has this much left. The first two are the kubelet's own thresholds, and it ships none for PIDs.
const (
	healthyMemory    = 100 * node.MiB
	healthyDiskShare = 0.10
	healthyPIDShare  = 0.05
)

// The noise that is allowed before evictd counts as worse. There is none for innocents and exhaustions.
const (
	// One in so many of those offered, rounded down.
	requestNoise, jobNoise = 20, 6
	timeNoise              = 5 * time.Second
)

// tally counts requests or jobs, the culprit's own among them.
type tally struct{ Finished, Offered int }

func (t *tally) add(other tally) {
	t.Finished, t.Offered = t.Finished+other.Finished, t.Offered+other.Offered
}

// result is how one contender did in one incident.
type result struct {
	// Failure is set if the incident could not be staged. The rest then means nothing.
	Failure string `json:",omitempty"`

	InnocentsLost         []string `json:",omitempty"`
	OOMKills              int
	DiskFull, ForksFailed bool
	Requests, Jobs        tally
	// Unhealthy adds up every spell, so that a relapse counts.
	Unhealthy time.Duration

	// These explain a result, and are not judged.
	FirstMemory, LeastMemory, FirstDisk, LeastDisk int64
	Log                                            string `json:",omitempty"`
}

func (r *result) exhaustions() int {
	count := r.OOMKills
	for _, exhausted := range []bool{r.DiskFull, r.ForksFailed} {
		if exhausted {
			count++
		}
	}
	return count
}

// misses names each measure on which ours fails the goal. It is held to the best rival on each, whatever that
// rival lost on the others.
func misses(ours *result, rivals []*result) (missed []string) {
	note := func(measure string, beats func(rival *result) bool) {
		if slices.ContainsFunc(rivals, beats) {
			missed = append(missed, measure)
		}
	}
	if len(ours.InnocentsLost) > 0 {
		missed = append(missed, "innocents")
	}
	note("exhaustions", func(r *result) bool { return r.exhaustions() < ours.exhaustions() })
	note("requests", func(r *result) bool {
		return r.Requests.Finished > ours.Requests.Finished+ours.Requests.Offered/requestNoise
	})
	note("jobs", func(r *result) bool { return r.Jobs.Finished > ours.Jobs.Finished+ours.Jobs.Offered/jobNoise })
	note("time", func(r *result) bool { return r.Unhealthy+timeNoise < ours.Unhealthy })
	return missed
}

// spell is a stretch of an incident, counted from its start.
type spell struct{ from, to time.Duration }

// covered is how much of the window lies in at least one of the spells.
func covered(spells []spell, window time.Duration) (total time.Duration) {
	var reached time.Duration
	for _, s := range slices.SortedFunc(slices.Values(spells), func(a, b spell) int { return int(a.from - b.from) }) {
		from, to := max(s.from, reached), min(s.to, window)
		if to > from {
			total, reached = total+to-from, to
		}
	}
	return total
}

func (t *tally) percent() string {
	// Rounded down, so that 100% means all.
	return fmt.Sprintf("%d%%", 100*t.Finished/max(t.Offered, 1))
}
