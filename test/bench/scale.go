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
