package main

import (
	"fmt"
	"math/rand/v2"
	"runtime"

	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
)

const (
	// A sprinter takes sprintRate, and starts 0.2 s short of a threshold that is 0.2 s short of exhaustion.
	sprintRate, sprintThreshold = node.GiB, 200 * node.MiB
	// coldEvery is how often a sprint meets an agent that has just started, and so has measured no pod.
	coldEvery = 10
	// idlePodSize is more than a sleeping pod takes, with what the agent and the kernel keep for it.
	idlePodSize = node.MiB

	// unitNice is that of the packaged unit.
	unitNice = -5
	// chartNice gives the agent's two busy threads together about the weight of the chart's request of 50m, which
	// is 51 where a process of niceness 0 has 1024. See sched_prio_to_weight in kernel/sched/core.c.
	chartNice = 16
)

// The settings of a sprint.
const (
	inCrowd     = " to exhaustion, in a crowd"
	onBusyNode  = " to exhaustion, on a busy node"
	asChartsPod = " to exhaustion, on a busy node, with the chart's weight"
)

// measureCrowd races the agent among very many local pods.
func measureCrowd(j *job) {
	p := newTrack(j, j.Crowd)
	for _, r := range resources {
		p.sprints(r, inCrowd, unitNice, (j.Races+1)/2)
	}
}

// measureBusy races the agent on a full node whose processors are all taken.
func measureBusy(j *job) {
	p := newTrack(j, j.Pods)
	for range 2 * runtime.NumCPU() {
		p.node.Start(node.Shell("while :; do :; done"))
	}
	for _, r := range resources {
		p.sprints(r, onBusyNode, unitNice, (j.Races+1)/2)
		p.sprints(r, asChartsPod, chartNice, (j.Races+9)/10)
	}
}

// newTrack makes a node with so many idle pods, on which sprints for either resource can be run.
func newTrack(j *job, pods int) *processes {
	room := 2*sprintThreshold + 384*node.MiB + int64(pods)*idlePodSize
	p := arenaOn(j, daemons.NewNode(j, node.Config{
		Memory: room, PIDs: 30_000, Disks: []node.Disk{{Size: node.GiB}, {Path: "/mnt/ballast", Size: room, Tmpfs: true}},
	}), disk).enterAgent()
	p.addIdlePods(pods)
	return p
}

// sprints runs hogs that never stop and that outrank the bystanders, against an agent of that niceness.
func (p *processes) sprints(r resource, setting string, nice, races int) {
	p.removeBallast()
	p.dismissBystanders()
	p.watch(r)
	p.threshold, p.nice, p.warm = sprintThreshold, nice, false
	p.restartAgent()
	for trial := range races {
		if p.onMarks = nil; trial%coldEvery == coldEvery-1 {
			p.onMarks = p.restartAgent
		}
		race := p.race(hog{initial: node.MiB, runUp: sprintRate / 5, rate: sprintRate, ignoresTerm: true, outranks: true}, rand.N(p.period))
		race.Trace = nil
		p.addRace(r.title()+setting+by+evictd, race)
	}
}

// addIdlePods starts pods that sleep, until there are so many.
func (p *processes) addIdlePods(total int) {
	const batch = 25
	// A pod outlasts "evictd run", which would be the greater part of its memory.
	for ; p.idle < total; p.idle = min(p.idle+batch, total) {
		p.node.Run(node.Shell(fmt.Sprintf("seq %d %d | xargs -P 2 -I N evictd run --strict --name idle-N -- setsid --fork sleep infinity >/dev/null 2>&1",
			p.idle+1, min(p.idle+batch, total))))
	}
	if count, _ := p.agent.Metric("evictd_pods"); int(count) < total {
		p.Fatalf("the agent has %v pods, want %d", count, total)
	}
}
