package main

import (
	"slices"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/test/simulator/oracle"
	"github.com/evictd/evictd/test/simulator/scenario"
)

const (
	// signalTime is how long a signal takes to reach a pod, and answerTime a call to its manager.
	signalTime = 2 * time.Millisecond
	answerTime = 30 * time.Millisecond
	// replaceTime is how long an owner takes to start a pod again.
	replaceTime = 2 * time.Second
)

// carryOut does what the agent's workers and the runtimes would.
func (n *node) carryOut(action eviction.Action) {
	p := n.targetOf(action)
	n.tell("%s %s, grace %s. %s", action.Kind, p.uid, action.Grace, action.Why)
	switch {
	case action.Kind == eviction.Freeze:
		n.pause(p)
	case action.Kind == eviction.Thaw:
		n.resume(p)
	case action.Ask && p.Refuses:
		n.resume(p)
		n.after(answerTime, func() { n.report(eviction.Refused, p) })
	default:
		n.stop(p, action)
	}
}

func (n *node) targetOf(action eviction.Action) *runningPod {
	return n.pods[slices.IndexFunc(n.pods, func(p *runningPod) bool { return p.uid == action.Pod.UID })]
}

// choose notes the moment by which the oracle judges an eviction.
func (n *node) choose(p *runningPod, action eviction.Action) {
	// A pod that ends by itself within its grace has lost nothing.
	if p.ChosenAt == 0 && !p.killed {
		p.ChosenAt, p.AvailableThen, p.Incident = n.now, n.available(), n.incident
		if action.Reason != nil {
			p.AvailableThen = min(p.AvailableThen, float64(action.Reason.Available)+n.Noise)
		}
	}
}

func (n *node) stop(p *runningPod, action eviction.Action) {
	n.choose(p, action)
	if action.Ask {
		n.after(answerTime, func() { n.report(eviction.Accepted, p) })
	}
	switch {
	case p.releasingAt != 0:
		n.report(eviction.Stopped, p)
		n.after(p.releasingAt+p.ReleaseTime-n.now, func() { n.report(eviction.Removed, p) })
	case p.stopsFailed < p.FailedStops && !action.Ask:
		p.stopsFailed++
		n.resume(p)
		n.after(signalTime, func() { n.report(stopFailed, p) })
	case action.Grace > 0:
		n.resume(p)
		n.after(p.TermTime, func() { n.kill(p) })
	default:
		n.after(signalTime, func() { n.kill(p) })
	}
}

func (n *node) kill(p *runningPod) {
	if p.killed {
		return
	}
	n.pause(p)
	if p.killed = true; p.ChosenAt != 0 {
		p.DiedAt = n.now
	}
	if p.Curve.Shape == scenario.Steady {
		n.settled, n.moving = n.settled-p.Base, append(n.moving, p)
	}
	n.after(p.KillTime, func() {
		p.releasingAt = n.now
		n.report(eviction.Stopped, p)
		n.after(p.ReleaseTime, func() { n.remove(p) })
	})
}

func (n *node) remove(p *runningPod) {
	held, _ := n.use(p)
	n.settled, n.moving = n.settled+held, slices.DeleteFunc(n.moving, func(other *runningPod) bool { return other == p })
	p.unlisted, n.listChanged = true, true
	n.report(eviction.Removed, p)
	if p.Replaced && p.DiedAt != 0 {
		// The new pod starts small, and leaks at once.
		again := *p.Pod
		again.Base, again.KeptBase, again.Age = min(p.Base, n.Threshold/10), false, 0
		n.after(replaceTime, func() { n.start(&again, n.now-again.Curve.Onset) })
	}
}

func (n *node) pause(p *runningPod) {
	if p.pausedAt == 0 {
		p.pausedAt = n.now
	}
}

// resume lets a frozen pod go on from where it was.
func (n *node) resume(p *runningPod) {
	if p.pausedAt != 0 && !p.killed {
		p.Freezes, p.pausedAt = append(p.Freezes, oracle.Freeze{From: p.pausedAt, To: n.now}), 0
	}
}

func (n *node) report(kind eviction.OutcomeKind, p *runningPod) {
	n.tell("%s: %s", p.uid, kind)
	n.outcomes = append(n.outcomes, eviction.Outcome{Kind: kind, UID: p.uid})
}
