package main

import (
	"time"

	"github.com/evictd/evictd/test/node"
)

// measureScale times the agent among a node's worth of local pods, and then ten times as many.
func measureScale(j *job) {
	a := newArena(j, memory, int64(10*j.Pods)*idlePodSize+node.GiB/2)
	p := a.enterAgent()
	pid := findProcess(j, a.node, "evictd", "--eviction-hard")
	for _, step := range []struct {
		name string
		pods int
	}{{fewPods, j.Pods}, {manyPods, 10 * j.Pods}} {
		a.removeBallast()
		p.addIdlePods(step.pods)
		// The same headroom for both, as it sets the pace of the readings.
		a.leave(threshold+node.GiB/2, true)
		time.Sleep(j.Idle / 10)
		j.watchIdle(map[string]int{step.name: pid}, j.Idle/4)
		a.timeReaction(step.name+by+evictd, j.Trials, true)
	}
}
