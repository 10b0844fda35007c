package eviction

import (
	"slices"
	"time"

	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

// Input is all that one Step learns about the world.
type Input struct {
	Now     stats.Instant
	Summary stats.Summary
	// Pods are the live pods, in any order, each with a UID of its own.
	Pods []pod.Pod
	// MorePods says that a runtime has yet to list its pods, which a choice waits for.
	MorePods bool
	// Garbage says that a Reclaim action would find something to remove.
	Garbage bool
	// Outcomes have come in since the last Step.
	Outcomes []Outcome
	// Requests have too. One for a pod that is not listed or not evictable is ignored.
	Requests []Request
	// Rejections have too. Each is answered with a Delete action.
	Rejections []Rejection `json:",omitempty"`
}

// Outcome reports on an earlier action.
type Outcome struct {
	Kind OutcomeKind
	UID  string
	// HookEnded has the Signal of a reclaim hook, or the UID of a victim and how its Hook went.
	Signal Signal
	Hook   HookStatus `json:",omitempty"`
	// More says of Reclaimed that garbage may be left, for another Reclaim to take before
	// any pod is evicted. It says of Removed that the attempt failed, and will be made again.
	More bool
}

// OutcomeKind says what happened.
type OutcomeKind string

// The outcomes. A stop that reports nothing runs into a deadline.
const (
	// Stopped: the pod has no process left.
	Stopped OutcomeKind = "stopped"
	// StopFailed: the pod may not have been signalled, so the stop is to be tried again.
	StopFailed OutcomeKind = "stop-failed"
	// Removed: what goes with the stopped pod is gone from disk.
	Removed OutcomeKind = "removed"
	// Reclaimed: the Reclaim action is over, however it went.
	Reclaimed OutcomeKind = "reclaimed"
	// HookEnded: the RunHook action or a before-eviction hook is over, however it went.
	HookEnded OutcomeKind = "hook-ended"
	// Accepted and Refused are the answers to an action that has Ask set.
	Accepted OutcomeKind = "accepted"
	Refused  OutcomeKind = "refused"
	// ProcessKilled and ProcessSpared answer a KillProcess. After the second, a pod that may be evicted is.
	ProcessKilled OutcomeKind = "process-killed"
	ProcessSpared OutcomeKind = "process-spared"
	// FreezeFailed: the pod runs on.
	FreezeFailed OutcomeKind = "freeze-failed"
)

// pass is one Step in progress.
type pass struct {
	Input
	policy   Policy
	state    stateData
	decision Decision
	// observations has each threshold that applies.
	observations []*observation
	// waiting holds the pools whose decision is put off in this pass.
	waiting []pool
}

// Step looks at the node once. The zero State is that of a fresh start.
func Step(policy Policy, state State, input Input) (State, Decision) {
	p := pass{Input: input, policy: policy, state: state.data.clone()}
	p.decision.Next = longestPause

	p.state.Owners = slices.DeleteFunc(p.state.Owners, func(o owner) bool { return !p.within(ownerMemory, o.Last) })
	p.forgetProcessLosses()
	observations := p.evaluateThresholds()
	p.observations = observations
	p.applyOutcomes()
	p.followVictims(observations)
	p.thawAfterProcessKills()
	p.followProcessKills()
	p.updateAccounts(observations)
	p.grantRequests()
	p.deleteRejected()
	p.enforceStorageLimits()
	p.decideTripped(observations)
	p.reportConditions(observations)
	p.thawUnneeded()
	p.forgetEndedEpisodes(observations)
	p.state.Met = nil
	for _, o := range observations {
		if o.Met {
			p.state.Met = append(p.state.Met, metThreshold{o.Threshold.Signal, o.Threshold.Soft, o.MetSince, o.Tripped, o.askedAt})
		}
		p.pace(o)
		p.decision.Thresholds = append(p.decision.Thresholds, o.ThresholdStatus)
	}

	p.state.At, p.decision.Calm = p.Now, p.calm()
	return State{p.state}, p.decision
}

func (p *pass) applyOutcomes() {
	for _, outcome := range p.Outcomes {
		switch outcome.Kind {
		case Stopped, StopFailed, Removed:
			p.noteVictimOutcome(outcome)
		case ProcessKilled, ProcessSpared:
			p.noteProcessOutcome(outcome)
		case Accepted, Refused:
			p.noteAnswer(outcome)
		case Reclaimed:
			p.state.ReclaimBegan, p.state.ReclaimEnded, p.state.ReclaimFutile = 0, p.Now, !outcome.More
		case HookEnded:
			if i := p.hookIndex(outcome.Signal); i >= 0 {
				p.state.Hooks[i].Ended = p.Now
			}
			p.noteHookOutcome(outcome)
		case FreezeFailed:
			p.abandonFreeze(outcome.UID)
			p.noteHookOutcome(outcome)
		}
	}
}

func (p *pass) act(action Action) { p.decision.Actions = append(p.decision.Actions, action) }

func (p *pass) lookAgainIn(d time.Duration) { p.decision.Next = min(p.decision.Next, max(d, 0)) }

// within reports whether the instant is set and less than d ago.
func (p *pass) within(d time.Duration, of stats.Instant) bool { return of != 0 && p.Now.Sub(of) < d }
