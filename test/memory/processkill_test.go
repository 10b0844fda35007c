package memory

import (
	"fmt"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func TestGrowingPodLosesOnlyItsLargestProcess(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	n.WriteFile("/run/config.yaml", "runtime: [local, systemd]\nsystemdPods: [{cgroup: /workers}]\n")
	a := agenttest.Start(t, n, "--config=/run/config.yaml", "--single-process-kill=evictable", "--eviction-hard=memory.available<250Mi",
		"--eviction-pressure-transition-period=0s")
	leak := "hog --memory max --memory-rate " + agenttest.Pace(64*node.MiB)
	script := fmt.Sprintf("hog --memory 16Mi & %s; echo first $?; %[1]s; echo second $?; kill $! && echo the other lived", leak)

	join := n.JoinScript("workers") + "until [ -e /run/cue ]; do sleep 0.1; done; "
	workers := n.Start(node.Cmd("sh", "-c", join+script))
	a.AwaitPods("workers")
	n.WriteFile("/run/cue", "")
	agenttest.WantExit(t, workers, 0, "first 137", "second 137", "the other lived")
	a.WantEvicted()
	nodetest.Eventually(t, func() error {
		history := n.Run(node.Cmd("evictd", "history", "--action=kill-process"))
		if strings.Count(history, `"hog", was killed`) != 2 {
			return fmt.Errorf("the history is:\n%s", history)
		}
		return nil
	})

	agenttest.WantText(t, n.Run(node.Cmd("evictd", "explain", "workers")), "lost a process")
	if kills, _ := a.Metric("evictd_process_kills_total"); kills != 2 {
		t.Errorf("%v kills are counted", kills)
	}

	// The same script under "evictd run" is evicted.
	a.AwaitCondition("MemoryPressure", "False")
	command := agenttest.RunCommand("local", "-- sh -c")
	command.Args = append(command.Args, script)
	agenttest.WantVictim(t, n.Start(command), "memory.available")
	if kills := n.OOMKills(); kills != 0 {
		t.Errorf("the kernel killed %d", kills)
	}
}
