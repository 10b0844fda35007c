package main

import (
	"fmt"
	"time"

	"github.com/evictd/evictd/test/node"
)

// measureScale times the agent among a node's worth of local pods, and then ten times as many.
func measureScale(j *job) {
	const podSize, batch = node.MiB, 50
	a := newArena(j, memory, int64(10*j.Pods)*podSize+node.GiB/2)
	p := a.enterAgent()
	pid := findProcess(j, a.node, "evictd", "--eviction-hard")
	started := 0
	for _, step := range []struct {
		name string
		pods int
	}{{fewPods, j.Pods}, {manyPods, 10 * j.Pods}} {
		a.removeBallast()
		// A pod outlasts "evictd run", which would be the greater part of its memory.
		for ; started < step.pods; started = min(started+batch, step.pods) {
			a.node.Run(node.Shell(fmt.Sprintf("seq %d %d | xargs -P 2 -I N evictd run --strict --name idle-N -- setsid --fork sleep infinity >/dev/null 2>&1",
				started+1, min(started+batch, step.pods))))
		}
		if count, _ := p.agent.Metric("evictd_pods"); int(count) < step.pods {
			j.Fatalf("the agent has %v pods, want %d", count, step.pods)
		}
		// The same headroom for both, as it sets the pace of the readings.
		a.leave(threshold+node.GiB/2, true)
		time.Sleep(j.Idle / 10)
		j.watchIdle(map[string]int{step.name: pid}, j.Idle/4)
		a.timeReaction(step.name+by+evictd, j.Trials, true)
	}
}

// measureAllocations holds a node just above its threshold, where the agent reads fastest.
// All that the agent allocates meanwhile is put down to the readings.
func measureAllocations(j *job) {
	const headroom, scrapes = 48 * node.MiB, 20
	a := newArena(j, memory, 0)
	a.leave(threshold+headroom, true)
	p := a.enterAgent("--kernel-memcg-notification=false")
	// Until its own start has left the agent's trends.
	time.Sleep(j.Idle / 5)

	count := func(name string) float64 {
		value, present := p.agent.Metric(name)
		if !present {
			j.Fatalf("the agent has no metric %s", name)
		}
		return value
	}
	const allocations, readings = "go_memstats_mallocs_total", "evictd_readings_total"
	count(allocations)
	// A scrape allocates too, so several in a row show what to take off for one.
	first, last := count(allocations), 0.0
	for range scrapes {
		last = count(allocations)
	}
	readBefore := count(readings)
	time.Sleep(j.Idle / 2)
	allocated := count(allocations) - last - 2*(last-first)/scrapes
	read := count(readings) - readBefore
	if read == 0 {
		j.Fatal("the agent took no reading")
	}
	j.addFigure("readings", read)
	j.addFigure(allocationsPerReading, max(allocated, 0)/read)
}
