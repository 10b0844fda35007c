package main

import (
	"math"
	"math/rand/v2"

	"github.com/evictd/evictd/test/node"
)

// The contenders.
const (
	evictd          = "evictd"
	evictdPolling   = "evictd without the eventfd"
	earlyoom        = "earlyoom"
	kubelet         = "kubelet"
	kubeletNotified = "kubelet with memcg notification"
)

// The contests.
const (
	memoryObeys   = "Memory, obeys SIGTERM"
	memoryIgnores = "Memory, ignores SIGTERM"
	diskObeys     = "Disk, obeys SIGTERM"
	diskIgnores   = "Disk, ignores SIGTERM"
	amongFiles    = "Disk, among many files"
	fewPods       = "Memory, among a node's worth of pods"
	manyPods      = "Memory, among ten times as many"
	memoryRaces   = "Memory to exhaustion"
	diskRaces     = "Disk to exhaustion"
	narrowRaces   = "Memory to exhaustion, from 100Mi"
)

// by joins a contest and a contender into the name of a series.
const by = ": "

func measureMemory(j *job) {
	for _, c := range []struct {
		name  string
		enter func(*arena)
	}{
		{evictd, func(a *arena) { a.enterAgent() }},
		{evictdPolling, func(a *arena) { a.enterAgent("--kernel-memcg-notification=false") }},
		{earlyoom, (*arena).enterEarlyoom},
	} {
		j.do(c.name, func(j *job) {
			a := newArena(j, memory, 0)
			c.enter(a)
			a.timeReaction(memoryObeys+by+c.name, j.Trials, false)
			a.timeReaction(memoryIgnores+by+c.name, j.Trials, true)
		})
	}
}

func measureDisk(j *job) {
	a := newArena(j, disk, 0)
	a.enterAgent()
	a.timeReaction(diskObeys+by+evictd, j.Trials, false)
	a.timeReaction(diskIgnores+by+evictd, j.Trials, true)
}

// measureRaces runs hogs that never stop and that outrank the bystanders.
func measureRaces(j *job) {
	const longestRunUp = 256 * node.MiB
	for _, c := range []struct {
		name      string
		resource  resource
		threshold int64
		rate      func(trial, trials int) int64
	}{
		{memoryRaces, memory, threshold, spreadRate},
		{diskRaces, disk, threshold, spreadRate},
		{narrowRaces, memory, 100 * node.MiB, func(int, int) int64 { return node.GiB }},
	} {
		j.do(c.name, func(j *job) {
			a := newArena(j, c.resource, longestRunUp)
			a.threshold = c.threshold
			a.enterAgent()
			for trial := range j.Races {
				h := hog{initial: node.MiB, runUp: longestRunUp, rate: c.rate(trial, j.Races), ignoresTerm: true, outranks: true}
				if h.rate > 0 {
					h.runUp = min(h.runUp, h.rate/5)
				}
				r := a.race(h, rand.N(a.period))
				r.Trace = nil
				j.addRace(c.name+by+evictd, r)
			}
		})
	}
}

// spreadRate rises by equal factors from 25 MiB/s towards 3,200 MiB/s. The last fifth have no limit.
func spreadRate(trial, trials int) int64 {
	limited := trials * 4 / 5
	if trial >= limited {
		return 0
	}
	return int64(25 * node.MiB * math.Pow(128, float64(trial)/float64(limited)))
}
