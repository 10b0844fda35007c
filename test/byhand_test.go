package test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// byHand starts evictd with the words as its arguments.
func byHand(a *agenttest.Agent, user int, words string) *nodetest.Process {
	return a.Node.Start(node.Cmd(append([]string{"evictd"}, strings.Fields(words)...)...).As(user))
}

func TestEvictByHand(t *testing.T) {
	const ada, bob = 4001, 4002
	a := agenttest.Start(t, nodetest.New(t, node.Config{}))
	critical := a.Hold("critical", "--priority 2000000000 -- hog")
	twin := a.Hold("twin", "--namespace a --grace-period 1h -- hog --ignore-term")
	other := a.Hold("twin", "--namespace b --grace-period 1h -- hog --ignore-term")
	own := a.Node.Start(agenttest.RunCommand("own", "--grace-period 90s -- hog --term-delay 200ms").As(ada)).WaitOutput("holding")

	agenttest.WantExit(t, byHand(a, 0, "evict twin"), 1, "any of 2 pods", `"a/twin"`, `"b/twin"`)
	agenttest.WantExit(t, byHand(a, 0, "evict twine"), 1, "there is no pod", `"default/own"`)
	agenttest.WantExit(t, byHand(a, 0, "evict critical --force"), 1, "it is critical")
	agenttest.WantExit(t, byHand(a, 0, "evict own --force --grace-period 5"), 2, "--force kills at once")
	agenttest.WantExit(t, byHand(a, bob, "evict own"), 1, "only root may evict")
	agenttest.WantExit(t, byHand(a, ada, "drain"), 1, "only root may drain")
	agenttest.WantUnharmed(t, critical, twin, other, own)

	scratch := a.Scratch("own")
	agenttest.WantExit(t, byHand(a, ada, "evict "+a.PodUID("own")[:8]), 0, "with a grace of 1m30s", "Evicted default/own.")
	if a.Node.Exists(scratch) {
		t.Error("the command returned before the pod was cleared away")
	}
	agenttest.WantExit(t, own, 137, "got SIGTERM", "was evicted (manual): Evicted by hand by user 4001")

	agenttest.WantExit(t, byHand(a, 0, "evict a/twin --grace-period=0 -o json"), 0, `"graceSeconds": 1,`, `"gone": true`)
	agenttest.WantExit(t, twin, 137, "got SIGTERM", "grace of 1s ran out")

	waiting := byHand(a, 0, "evict twin")
	other.WaitOutput("got SIGTERM")
	agenttest.WantExit(t, byHand(a, 0, "evict twin --force"), 0, "Killing b/twin.")
	agenttest.WantExit(t, other, 137, "Its grace was cut short. Killed by hand by root")
	agenttest.WantExit(t, waiting, 0, "Evicted b/twin.")

	a.WantEvicted("own", "twin", "twin")
	agenttest.WantExit(t, byHand(a, 0, "history"), 0, "manual", "Evicted by hand by root")
	agenttest.WantUnharmed(t, critical)
}

func TestByHandPretendsInADryRun(t *testing.T) {
	a := agenttest.Start(t, nodetest.New(t, node.Config{}), "--dry-run")
	spared := a.Hold("spared", "-- hog")
	agenttest.WantExit(t, byHand(a, 0, "evict spared --force"), 0, "Would evict default/spared")
	drain := byHand(a, 0, "drain -o json")
	var report struct {
		Closed, DryRun bool
		Evicted        []struct{ Name string }
	}
	agenttest.WantExit(t, drain, 0)
	nodetest.Check(t, json.Unmarshal([]byte(drain.Stdout()), &report))
	if report.Closed || !report.DryRun || len(report.Evicted) != 1 || !a.History()[0].DryRun {
		t.Errorf("the drain printed %s, and the history is %+v", drain.Stdout(), a.History())
	}
	agenttest.WantExit(t, byHand(a.Restart(), 0, "admit --strict"), 0)
	agenttest.WantUnharmed(t, spared)
}
