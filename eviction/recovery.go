package eviction

import (
	"slices"
	"time"

	"github.com/evictd/evictd/stats"
)

// followRecovery ends a condition's transition period once the signals that raised it have been far from
// their thresholds for the policy's RecoveryPeriod.
func (p *pass) followRecovery(kind ConditionType, state *conditionState, observations []*observation) {
	if p.policy.RecoveryPeriod <= 0 || !p.within(p.policy.TransitionPeriod, state.LastMet) {
		state.RaisedBy, state.RecoveredAt = nil, 0
		return
	}
	observations = slices.DeleteFunc(slices.Clone(observations), func(o *observation) bool { return o.Threshold.Signal.Condition() != kind })
	for _, o := range observations {
		if o.Met && !slices.Contains(state.RaisedBy, o.Threshold.Signal) {
			state.RaisedBy = append(slices.Clip(state.RaisedBy), o.Threshold.Signal)
		}
	}
	// Another disk may always be near its threshold, which is no reason to keep the node closed. A state
	// from before the setting does not say which signal it was, and then all count.
	if slices.ContainsFunc(observations, func(o *observation) bool {
		return (len(state.RaisedBy) == 0 || slices.Contains(state.RaisedBy, o.Threshold.Signal)) && !o.farFromThreshold(p.policy.BesideKubelet)
	}) {
		state.RecoveredAt = 0
		return
	}
	if state.RecoveredAt == 0 {
		state.RecoveredAt = p.Now
	}
	if left := state.recoveryPeriod(p.policy) - p.Now.Sub(state.RecoveredAt); left > 0 {
		p.lookAgainIn(left)
		return
	}
	state.LastMet, state.RaisedBy, state.RecoveredAt = 0, nil, 0
}

func (p *pass) countRise(state *conditionState) {
	if !p.within(p.policy.TransitionPeriod, state.Since) {
		state.Rises = 0
	}
	if p.policy.BesideKubelet && p.policy.RecoveryPeriod > 0 {
		state.Rises++
	}
}

// recoveryPeriod doubles with each relapse, as a scheduler sends a hog's replacement to a node that has just opened.
func (s *conditionState) recoveryPeriod(policy Policy) time.Duration {
	period := policy.RecoveryPeriod
	for rise := 1; rise < s.Rises && period < policy.TransitionPeriod; rise++ {
		period += min(period, policy.TransitionPeriod-period)
	}
	return period
}

// leftToKubelet holds once a condition has lasted for a transition period, if the kubelet has a threshold on each
// signal that raised it. A disk can rest between the two thresholds for good, and the kubelet alone would use it.
func (p *pass) leftToKubelet(state *conditionState, observations []*observation) bool {
	return p.policy.BesideKubelet && len(state.RaisedBy) > 0 && !p.within(p.policy.TransitionPeriod, state.Since) &&
		!slices.ContainsFunc(observations, func(o *observation) bool {
			return slices.Contains(state.RaisedBy, o.Threshold.Signal) && o.Threshold.Backstop == Value{}
		})
}

// farFromThreshold holds with the threshold's margin to spare beyond its target. A large margin
// leaves no room for that, so a quarter of the way to an empty node is enough. A stall must have halved.
func (o *observation) farFromThreshold(besideKubelet bool) bool {
	margin := o.Value
	if backstop := o.Threshold.Backstop.Of(o.reading.Capacity); besideKubelet && backstop < margin {
		margin -= backstop
	}
	spare := min(margin, (o.reading.Capacity-o.Target)/4)
	if o.row.stall {
		spare = (o.reading.Capacity - o.Value) / 2
	}
	return o.Known && !o.Met && o.reading.Available >= sum(o.Target, max(spare, 0))
}

// ClearsAt returns when a condition with no threshold met will clear, if the readings stay as they are.
func (s State) ClearsAt(policy Policy, condition ConditionType) stats.Instant {
	i := slices.Index(conditionTypes[:], condition)
	if i < 0 || s.data.Conditions[i].LastMet == 0 {
		return 0
	}
	state := s.data.Conditions[i]
	at := state.LastMet.Add(policy.TransitionPeriod)
	if state.RecoveredAt != 0 && policy.RecoveryPeriod > 0 {
		at = min(at, state.RecoveredAt.Add(state.recoveryPeriod(policy)))
	}
	return at
}
