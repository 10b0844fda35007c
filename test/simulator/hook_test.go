package main

import (
	"flag"
	"slices"
	"testing"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/test/simulator/oracle"
	"github.com/evictd/evictd/test/simulator/scenario"
)

var hookEpisodes = flag.Uint64("hook-episodes", 40, "how many seeds to play with a hook that hangs")

// hungHook is a core whose before-eviction hook takes nothing and never ends, so each victim waits as long as it may.
type hungHook struct {
	contender
	node *node
	runs int
}

func (h *hungHook) enter(policy eviction.Policy) contender {
	policy.BeforeEvictionTimeout = 10 * time.Second
	h.contender = newCore(policy)
	return h
}

func (h *hungHook) step(input eviction.Input) eviction.Decision {
	decision := h.contender.step(input)
	decision.Actions = slices.DeleteFunc(decision.Actions, func(action eviction.Action) bool {
		if action.Hook != eviction.HookRunning {
			return false
		}
		h.runs++
		h.node.choose(h.node.targetOf(action), action)
		return true
	})
	return decision
}

func TestHookThatHangsExhaustsNoNode(t *testing.T) {
	var total score
	var runs int
	for seed := range *hookEpisodes {
		h := &hungHook{node: newNode(new(scenario.Draw(seed)))}
		play(h.node, h.enter)
		total.add(scoreOf(h.node, oracle.Judge(h.node.Episode)))
		runs += h.runs
	}
	t.Logf("%d hooks, %d exhaustions, %d episodes with a needless kill", runs, total.Exhaustions, len(total.Needless))
	if runs == 0 || len(total.Preventable) > 0 {
		t.Errorf("%d hooks, and preventable exhaustions in seeds %d", runs, total.Preventable)
	}
}
