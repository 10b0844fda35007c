package main

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/test/simulator/oracle"
	"github.com/evictd/evictd/test/simulator/scenario"
)

// calmPeriod is how long the agent lets readings alone stand in for Steps.
const calmPeriod = 2 * time.Second

// contender decides who is evicted.
type contender interface {
	step(input eviction.Input) eviction.Decision
	// restart keeps what the contender would have kept across a restart.
	restart()
}

// core is the real Step.
type core struct {
	policy eviction.Policy
	state  eviction.State
}

func newCore(policy eviction.Policy) contender { return &core{policy: policy} }

func (c *core) step(input eviction.Input) (decision eviction.Decision) {
	c.state, decision = eviction.Step(c.policy, c.state, input)
	return decision
}

func (c *core) restart() {
	var stored eviction.State
	text, err := json.Marshal(c.state)
	if err == nil {
		err = json.Unmarshal(text, &stored)
	}
	if err != nil {
		panic(err)
	}
	c.state = stored.Restarted()
}

func policyOf(s *scenario.Scenario) eviction.Policy {
	threshold := eviction.Threshold{Signal: signalOf(s.Resource), Value: eviction.Value{Quantity: int64(s.Threshold)}}
	policy := eviction.Policy{Thresholds: []eviction.Threshold{threshold}, MaxPodGrace: 30 * time.Second}
	if s.Grace > 0 {
		threshold.Soft, threshold.Grace = true, s.Grace
		policy.Thresholds[0].Value.Quantity /= 2
		policy.Thresholds = append(policy.Thresholds, threshold)
	}
	return policy
}

// loop turns as the agent's does.
type loop struct {
	*provider
	policy    eviction.Policy
	contender contender
	// due is when the next reading is, and steppedAt when the last Step was.
	due, steppedAt time.Duration
	calm           bool
	verdicts       map[bool]string
}

// play runs an episode to its end, or until the resource has run out.
func play(n *node, enter func(eviction.Policy) contender) {
	policy := policyOf(n.Scenario)
	l := &loop{provider: newProvider(n), policy: policy, contender: enter(policy), verdicts: map[bool]string{}}
	if n.RestartAt > 0 {
		l.runUntil(n.RestartAt)
		n.tell("the agent dies")
		for back := n.now + scenario.Downtime; n.now < back && n.ExhaustedAt == 0; {
			n.advance(back)
		}
		for _, p := range n.pods {
			n.resume(p)
		}
		l.contender.restart()
		l.provider, l.calm, n.outcomes = newProvider(n), false, nil
	}
	l.runUntil(n.Length)
	// A set of victims is judged whole, so an episode does not end in the middle of one.
	if slices.ContainsFunc(n.Lives, func(l *oracle.Life) bool { return l.ChosenAt > n.Length-incidentGap }) {
		l.runUntil(n.Length + incidentGap)
	}
}

func (l *loop) runUntil(end time.Duration) {
	for l.now < end && l.ExhaustedAt == 0 {
		if l.now >= l.due {
			l.refresh()
			l.due = l.now + time.Second
		}
		if news := l.listChanged || len(l.outcomes) > 0; news || l.arrived {
			l.due = min(l.due, l.now+l.turn(news))
		}
		l.advance(min(l.due, end))
	}
}

func (l *loop) turn(news bool) time.Duration {
	l.arrived = false
	if l.calm && !news && l.now-l.steppedAt < calmPeriod {
		if pause, calm := eviction.StillCalm(l.policy, &l.summary, l.instant()); calm {
			return pause
		}
	}
	if l.listChanged {
		l.followList()
	}
	input := eviction.Input{Now: l.instant(), Summary: l.summary, Pods: l.listed, Outcomes: l.outcomes}
	l.outcomes = nil
	decision := l.contender.step(input)
	l.calm, l.steppedAt = decision.Calm, l.now
	l.tellVerdicts(decision)
	for _, action := range decision.Actions {
		l.carryOut(action)
	}
	for _, request := range decision.Measure {
		l.measure(request.MaxAge)
	}
	for _, finished := range decision.Finished {
		if !finished.Refused {
			l.gauge.Reset()
		}
	}
	return decision.Next
}

func (l *loop) tellVerdicts(decision eviction.Decision) {
	if l.story == nil {
		return
	}
	for _, status := range decision.Thresholds {
		if reason := status.Reason; reason != nil && reason.Verdict != l.verdicts[reason.Soft] {
			l.verdicts[reason.Soft] = reason.Verdict
			l.tell("%s threshold, need %s: %s", status.Threshold.Kind(), l.Amount(float64(reason.Need)), reason.Verdict)
		}
	}
}
