package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

const (
	// release is the rival in starting jobs.
	release = "f4a4cba"
	clients = 100
	// Each trial starts so many jobs, first one after another and then manyAtOnce at a time.
	jobsPerTrial, manyAtOnce = 100, 8

	clientMemory, jobRate, jobCPU = "client MiB", "jobs per second", "job CPU ms"
	whileQueued, whileRunning     = "in the queue", "while its job runs"
)

var jobsNode = node.Config{Memory: 2 * node.GiB, PIDs: 30_000, Disks: []node.Disk{{Size: node.GiB}}}

// measureClients takes what the node is charged for each "evictd run" outside its pod.
func measureClients(j *job) {
	n := nodetest.New(j, jobsNode)
	agent := agenttest.Start(j, n)
	const most = "--wait --request memory=1500Mi"
	blocker := agent.Hold("blocker", most+" -- hog")
	j.weighClients(n, whileQueued, most, "waiting at place")
	blocker.Signal(unix.SIGTERM)
	blocker.Wait()
	j.weighClients(n, whileRunning, "", "running")
	agent.Stop()
}

// weighClients starts them in a cgroup of their own, which the pods leave. Each prints the text once it is ready.
func (j *job) weighClients(n *nodetest.Node, state, flags, ready string) {
	var group *cgroups.Group
	j.check(n.Do(func() error {
		hierarchy, err := cgroups.Detect(cgroups.DefaultMount)
		if err == nil {
			group, err = hierarchy.Create("/clients-" + strings.Fields(state)[0])
		}
		return err
	}))
	defer group.Close()
	workingSet := func() float64 {
		memory, err := group.Memory()
		j.check(err)
		return mebibytes(memory.WorkingSet())
	}
	shell := n.Start(node.Shell(fmt.Sprintf(`exec 2>&1
		for procs in /sys/fs/cgroup%[1]s/cgroup.procs /sys/fs/cgroup/memory%[1]s/cgroup.procs; do [ ! -e $procs ] || echo $$ >$procs; done
		echo moved; kill -STOP $$
		for i in $(seq %d); do evictd run --strict --name client-$i %s -- sh -c 'echo running; exec sleep 3600' & all="$all $!"; done
		trap 'kill $all; wait; exit' TERM; wait`, group.Path(), clients, flags))).WaitOutput("moved")
	before := workingSet()
	nodetest.Eventually(j, func() error {
		shell.Signal(unix.SIGCONT)
		if count := strings.Count(shell.Stdout(), ready); count < clients {
			return fmt.Errorf("%d clients have printed %q", count, ready)
		}
		return nil
	})
	// Long enough for each to have asked the agent again several times.
	time.Sleep(j.Idle / 2)
	j.addFigure(clientMemory+by+state, (workingSet()-before)/clients)
	shell.Signal(unix.SIGTERM)
	shell.Wait()
}

// measureStarts has this tree and the release run empty jobs in turns, each client with its own agent.
func measureStarts(j *job) {
	programs := map[string]string{evictd: "evictd", release: buildRelease(j)}
	n := nodetest.New(j, jobsNode)
	for trial := range j.SlowTrials {
		for _, name := range []string{evictd, release} {
			agent := agenttest.StartAs(j, n, programs[name], fmt.Sprint("--state-dir=/var/lib/", name, trial))
			agentPID := findProcess(j, n, programs[name], "--state-dir")
			for _, atOnce := range []int{1, manyAtOnce} {
				agentBefore := cpuSeconds(j, agentPID)
				output, took := timeCommand(j, n, fmt.Sprintf(
					"(seq %d | xargs -P %d -I{} %s run --strict --name job-{} -- true; times)", jobsPerTrial, atOnce, programs[name]))
				j.addFigure(fmt.Sprint(jobRate, atOnce, by, name), 1000*jobsPerTrial/took)
				j.addFigure(jobCPU+by+name, 1000*(childrensSeconds(j, output)+cpuSeconds(j, agentPID)-agentBefore)/jobsPerTrial)
			}
			agent.Stop()
		}
	}
}

// childrensSeconds reads the second line of the shell's "times".
func childrensSeconds(j *job, times string) (seconds float64) {
	words := strings.Fields(times)
	if len(words) != 4 {
		j.Fatalf("these are not a shell's times: %q", times)
	}
	for _, word := range words[2:] {
		spent, err := time.ParseDuration(word)
		j.check(err)
		seconds += spent.Seconds()
	}
	return seconds
}

// buildRelease puts the release among the nodes' programs, and returns its name there.
func buildRelease(j *job) string {
	const name = "evictd-" + release
	source, err := os.MkdirTemp("", "evictd-release-")
	j.check(err)
	defer func() { _ = os.RemoveAll(source) }()
	build := exec.Command("bash", "-ec", `set -o pipefail; git archive "$0" | tar -x -C "$1"
		CGO_ENABLED=0 go build -C "$1" -buildvcs=false -o "$2" ./cmd/evictd`, release, source, filepath.Join(nodetest.Binaries(j).Dir, name))
	if output, err := build.CombinedOutput(); err != nil {
		j.Fatalf("build %s: %v\n%s", release, err, output)
	}
	return name
}

func (r *results) clientMemory(state string) verdict {
	inKiB := func(mebibytes float64) string { return fmt.Sprintf("%.0f KiB", 1024*mebibytes) }
	v := compare("Memory of one `evictd run` outside its pod: "+state, inKiB, r.figure(clientMemory+by+state), rival{value: 1}, 1)
	v.theirs, v.ratio, v.target = "", "", "≤ "+inKiB(1)
	return v
}

func (r *results) jobRate(atOnce int) verdict {
	const times = 5
	ours, theirs := r.figure(fmt.Sprint(jobRate, atOnce, by, evictd)), r.figure(fmt.Sprint(jobRate, atOnce, by, release))
	v := compare(fmt.Sprintf("Jobs started per second, %d at a time", atOnce), func(rate float64) string { return fmt.Sprintf("%.0f", rate) }, ours, rival{release, theirs}, times)
	v.target, v.result = fmt.Sprint("≥ ", times), result(ours >= times*theirs)
	return v
}

func (r *results) jobCost() verdict {
	return r.against("The same: processor time for a job", duration, jobCPU, release, 1.0/5)
}
