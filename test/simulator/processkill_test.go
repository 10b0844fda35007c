package main

import (
	"flag"
	"slices"
	"testing"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/test/simulator/oracle"
	"github.com/evictd/evictd/test/simulator/scenario"
)

var processEpisodes = flag.Uint64("process-episodes", 10, "how many seeds to play with singleProcessKill, of which those on memory count")

// oneProcessEach is a core with singleProcessKill, on a node where that gains least: each pod is one process.
// So an evictable pod is only held up on its way to eviction, and a protected one loses all that it has.
type oneProcessEach struct {
	contender
	node *node
	// declined counts the first kind, and killed the second.
	declined, killed int
}

func (c *oneProcessEach) enter(policy eviction.Policy) contender {
	policy.SingleProcessKill = eviction.OfAllPods
	c.contender = newCore(policy)
	return c
}

func (c *oneProcessEach) step(input eviction.Input) eviction.Decision {
	input.Pods = slices.Clone(input.Pods)
	for i := range input.Pods {
		input.Pods[i].ProtectedOnRequest = input.Pods[i].Protected
	}
	decision, n := c.contender.step(input), c.node
	decision.Actions = slices.DeleteFunc(decision.Actions, func(action eviction.Action) bool {
		if action.Kind != eviction.KillProcess {
			return false
		}
		if p := n.targetOf(action); action.Grace == 0 {
			c.declined++
			n.after(signalTime, func() { n.report(eviction.ProcessSpared, p) })
		} else {
			c.killed++
			n.after(action.Grace, func() {
				n.kill(p)
				n.after(p.KillTime+p.ReleaseTime, func() { n.report(eviction.ProcessKilled, p) })
			})
		}
		return true
	})
	return decision
}

// Each episode is played as drawn, and again with every pod protected.
func TestSingleProcessKillSavesNodesAndCostsNone(t *testing.T) {
	for _, protected := range []bool{false, true} {
		var with, without score
		var declined, killed, needless int
		for seed := range *processEpisodes {
			drawNode := func() *node {
				drawn := scenario.Draw(seed)
				for i := range drawn.Pods {
					drawn.Pods[i].Protected = drawn.Pods[i].Protected || protected && !drawn.Pods[i].Host
				}
				return newNode(&drawn)
			}
			plain, c := drawNode(), &oneProcessEach{node: drawNode()}
			if plain.Resource != scenario.Memory {
				continue
			}
			play(plain, newCore)
			play(c.node, c.enter)
			without.add(scoreOf(plain, oracle.Judge(plain.Episode)))
			with.add(scoreOf(c.node, oracle.Judge(c.node.Episode)))
			declined, killed = declined+c.declined, killed+c.killed
			if c.killed > 0 && plain.ExhaustedAt == 0 {
				needless++
			}
			if c.node.ExhaustedAt != 0 && plain.ExhaustedAt == 0 {
				t.Errorf("seed %d runs out of memory only with the setting", seed)
			}
		}
		t.Logf("all protected: %t. %d episodes, %d kills declined, %d made, and in %d episodes the node would have lasted without. "+
			"Exhaustions: %d, against %d. Episodes with a needless eviction: %d, against %d",
			protected, with.Episodes, declined, killed, needless, with.Exhaustions, without.Exhaustions, len(with.Needless), len(without.Needless))
		if protected && with.Exhaustions >= without.Exhaustions || !protected && declined == 0 {
			t.Error("the setting saved no node, or was not tried")
		}
	}
}
