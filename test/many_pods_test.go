package test

import (
	"fmt"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// With so many pods the agent reads those that move ahead of the rest.
func TestGrowerAmongManyPodsGoesAlone(t *testing.T) {
	const idle = 140
	n := nodetest.New(t, node.Config{Memory: 1024 * node.MiB})
	a := agenttest.Start(t, n, "--eviction-hard=memory.available<500Mi")
	for first := 1; first <= idle; first += idle / 4 {
		n.Run(node.Shell(fmt.Sprintf("seq %d %d | xargs -P 2 -I N evictd run --strict --name idle-N -- setsid --fork sleep infinity >/dev/null 2>&1",
			first, first+idle/4-1)))
	}
	bystander := a.Hold("bystander", "-- hog --memory 64Mi")
	agenttest.WantVictim(t, a.Run("grower", "--priority 1000 -- hog --memory max --memory-rate "+agenttest.Pace(128*node.MiB)), "memory.available")
	a.WantEvicted("grower")
	agenttest.WantUnharmed(t, bystander)
	if pods := len(a.Status().Pods); pods <= idle {
		t.Errorf("%d pods are left, want more than %d", pods, idle)
	}
}
