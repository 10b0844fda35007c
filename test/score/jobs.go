package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/evictd/evictd/test/node"
)

// job is a pod, or a build, that is meant to end.
type job struct {
	name     string
	offered  int
	finished func() int
	ended    func() bool
}

// shellJob runs a script, and leaves a file if that succeeds.
func shellJob(name, script string) workload {
	return workload{name: name, args: []string{"sh", "-ec", fmt.Sprintf("exec 2>%s/%s.errors\n%s\ntouch %[1]s/%[2]s.done", workDir, name, script)}}
}

func (t *trial) launch(workloads ...workload) {
	for i, ended := range t.platform.launch(workloads...) {
		name := workloads[i].name
		t.jobs = append(t.jobs, job{name: name, offered: 1, ended: ended, finished: func() int {
			if t.node.Exists(workDir + "/" + name + ".done") {
				return 1
			}
			return 0
		}})
	}
}

// countJobs gives those that still run a little longer, so that a slow machine does not count as a loss.
func (t *trial) countJobs() {
	deadline := time.Now().Add(2 * node.Patience())
	for _, j := range t.jobs {
		ended := j.ended()
		for ; !ended && time.Now().Before(deadline); ended = j.ended() {
			time.Sleep(time.Second)
		}
		finished := j.finished()
		t.result.Jobs.add(tally{finished, j.offered})
		if ended && finished < j.offered && !slices.Contains(t.incident.guilty, j.name) {
			t.result.InnocentsLost = append(t.result.InnocentsLost, j.name)
		}
	}
}
