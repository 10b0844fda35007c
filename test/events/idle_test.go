package events

import (
	"fmt"
	"slices"
	"syscall"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func TestHookIsToldOnceThatALeakOnTheHostEvictsNobody(t *testing.T) {
	const series = `evictd_evicting_nobody{code="unowned-growth",kind="hard",signal="memory.available"}`
	n := nodetest.New(t, node.Config{})
	n.WriteFile("/tmp/config.yaml", `hooks: [{name: page, when: [idle], command: [tee, -a, /tmp/seen]}]`)
	agent := agenttest.Start(t, n)
	pod := agent.Hold("pod", "-- hog --memory 8Mi")
	agent = agent.Restart("--config=/tmp/config.yaml", "--eviction-hard="+agent.Below("memory.available", 16*node.MiB))
	leaker := n.Start(node.Cmd("hog", "--memory", "max", "--memory-rate", "6Mi"))
	awaitCount(t, agent, series, 1)

	// The verdict quotes the gain, so it is worded anew many times in this stretch.
	enough := n.MemoryUsed() + 24*node.MiB
	nodetest.Eventually(t, func() error {
		if value, _ := agent.Metric(series); value != 1 {
			t.Fatalf("%s has not held", series)
		}
		if used := n.MemoryUsed(); used < enough {
			return fmt.Errorf("the leak has reached %d of %d", used, enough)
		}
		return nil
	})
	sent := parse(t, n.Run(node.Cmd("evictd", "events", "--field-selector", "type=idle,signal=memory.available")))
	var codes []string
	for _, e := range sent {
		codes = append(codes, e.Reason.Code)
	}
	if slices.Index(codes, "unowned-growth") != len(codes)-1 || len(codes) == 0 {
		t.Fatalf("the events have the codes %q", codes)
	}
	nodetest.Eventually(t, func() error {
		if seen := n.ReadFile("/tmp/seen"); !slices.Contains(parse(t, seen), sent[len(sent)-1]) {
			return fmt.Errorf("the hook got %s", seen)
		}
		return nil
	})

	leaker.Signal(syscall.SIGKILL)
	awaitCount(t, agent, series, 0)
	agenttest.WantUnharmed(t, pod)
}
