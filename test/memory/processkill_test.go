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
	a := agenttest.Start(t, n, "--single-process-kill=evictable", "--eviction-hard=memory.available<250Mi", "--eviction-pressure-transition-period=0s")
	leak := "hog --memory max --memory-rate " + agenttest.Pace(64*node.MiB)

	command := agenttest.RunCommand("workers", "-- sh -c")
	command.Args = append(command.Args, fmt.Sprintf("hog --memory 16Mi & %s; echo first $?; %[1]s; echo second $?; kill $! && echo the other lived", leak))
	agenttest.WantExit(t, n.Start(command), 0, "first 137", "second 137", "the other lived")
	a.WantEvicted()
	nodetest.Eventually(t, func() error {
		history := n.Run(node.Cmd("evictd", "history", "--action=kill-process"))
		if strings.Count(history, `"hog", was killed`) != 2 {
			return fmt.Errorf("the history is:\n%s", history)
		}
		return nil
	})

	// This one would end with its process, so it is evicted.
	a.AwaitCondition("MemoryPressure", "False")
	alone := a.Run("alone", "-- "+leak)
	alone.Wait()
	agenttest.WantText(t, alone.Stderr(), "was evicted")
	if kills := n.OOMKills(); kills != 0 {
		t.Errorf("the kernel killed %d", kills)
	}
}
