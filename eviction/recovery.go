package eviction

import (
	"slices"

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
		return (len(state.RaisedBy) == 0 || slices.Contains(state.RaisedBy, o.Threshold.Signal)) && !o.farFromThreshold()
	}) {
		state.RecoveredAt = 0
		return
	}
	if state.RecoveredAt == 0 {
		state.RecoveredAt = p.Now
	}
	if left := p.policy.RecoveryPeriod - p.Now.Sub(state.RecoveredAt); left > 0 {
		p.lookAgainIn(left)
		return
	}
	state.LastMet, state.RaisedBy, state.RecoveredAt = 0, nil, 0
}

// farFromThreshold holds with the threshold's own amount to spare beyond its target. A large threshold
// leaves no room for that, so a quarter of the way to an empty node is enough. A stall must have halved.
func (o *observation) farFromThreshold() bool {
	spare := min(o.Value, (o.reading.Capacity-o.Target)/4)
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
		at = min(at, state.RecoveredAt.Add(policy.RecoveryPeriod))
	}
	return at
}
