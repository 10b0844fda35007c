package door

import (
	"fmt"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

const tight = "--eviction-hard=memory.available<200Mi"

func evictAGrower(t *testing.T, a *agenttest.Agent) {
	t.Helper()
	agenttest.WantVictim(t, a.Run("grower", "--request memory=1Mi -- hog --memory max --memory-rate "+agenttest.Pace(128*node.MiB)), "memory.available")
	a.AwaitSettled()
}

func wantGrowersEvents(t *testing.T, a *agenttest.Agent) {
	t.Helper()
	agenttest.WantText(t, a.Node.Run(node.Cmd("evictd", "events", "--field-selector", "name=grower")), `"type":"evicting"`, `"type":"evicted"`)
}

func TestAdmitCallsPushOutNoRealEvent(t *testing.T) {
	a := agenttest.Start(t, nodetest.New(t, node.Config{}), tight, "--log-level=warn")
	evictAGrower(t, a)
	for range 1100 {
		if _, answer := a.Post(user, "/v1/admit", `{"name":"a","qos":"BestEffort"}`); !strings.Contains(answer, "MemoryPressure") {
			t.Fatal(answer)
		}
	}
	wantGrowersEvents(t, a)
}

func TestEvictingOwnPodsPushesOutNoRealEvent(t *testing.T) {
	a := agenttest.Start(t, nodetest.New(t, node.Config{}), tight, "--event-buffer-size=12")
	evictAGrower(t, a)
	for i := range 8 {
		evictOwnPod(t, a, fmt.Sprint("own-", i))
	}
	wantGrowersEvents(t, a)
}

func TestEvictingOwnPodsPushesOutNoRealRecord(t *testing.T) {
	a := startWithFullHistory(t)
	evictOwnPod(t, a, "own")
	if history := a.History(); history[0].UID != "past-0" || history[len(history)-1].Name != "own" {
		t.Errorf("the history runs from %s to %s", history[0].UID, history[len(history)-1].Name)
	}
}

func evictOwnPod(t *testing.T, a *agenttest.Agent, name string) {
	t.Helper()
	own := a.Node.Start(agenttest.RunCommand(name, "--request memory=1Mi -- hog --memory 1Mi").As(user)).WaitOutput("holding")
	a.Node.Run(node.Cmd("evictd", "evict", "--force", name).As(user))
	own.Wait()
}
