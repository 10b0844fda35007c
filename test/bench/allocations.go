package main

import (
	"time"

	"github.com/evictd/evictd/test/node"
)

// measureAllocations holds a node far from its threshold, and then just above it, where the
// agent reads fastest. What it allocates the more is put down to the further readings.
func measureAllocations(j *job) {
	const far, near, scrapes = node.GiB, 48 * node.MiB, 20
	a := newArena(j, memory, far)
	p := a.enterAgent("--kernel-memcg-notification=false")
	count := func(name string) float64 {
		value, present := p.agent.Metric(name)
		if !present {
			j.Fatalf("the agent has no metric %s", name)
		}
		return value
	}
	watch := func(headroom int64) (allocated, read float64) {
		const allocations, readings = "go_memstats_mallocs_total", "evictd_readings_total"
		a.leave(threshold+headroom, true)
		// Until that has left the agent's trends.
		time.Sleep(j.Idle / 5)
		count(allocations)
		// A scrape allocates too, so several in a row show what to take off for one.
		first, last := count(allocations), 0.0
		for range scrapes {
			last = count(allocations)
		}
		readBefore := count(readings)
		time.Sleep(j.Idle)
		return count(allocations) - last - 2*(last-first)/scrapes, count(readings) - readBefore
	}
	allocatedFar, readFar := watch(far)
	allocatedNear, readNear := watch(near)
	if readNear < 2*readFar {
		j.Fatalf("the agent took %v readings near the threshold, and %v far from it", readNear, readFar)
	}
	j.addFigure(allocationsPerReading, max(allocatedNear-allocatedFar, 0)/(readNear-readFar))
	j.addFigure(allocationsPerSecond, allocatedNear/j.Idle.Seconds())
}
