package eviction

import "github.com/evictd/evictd/stats"

// ConditionType names a kind of pressure.
type ConditionType string

// The conditions, in the order in which they are reported.
const (
	MemoryPressure ConditionType = "MemoryPressure"
	DiskPressure   ConditionType = "DiskPressure"
	PIDPressure    ConditionType = "PIDPressure"
)

var conditionTypes = [...]ConditionType{MemoryPressure, DiskPressure, PIDPressure}

// Status is whether a condition holds.
type Status string

// The statuses.
const (
	True    Status = "True"
	False   Status = "False"
	Unknown Status = "Unknown"
)

// Condition is the state of one kind of pressure.
type Condition struct {
	Type   ConditionType
	Status Status
	// Since is when Status last changed.
	Since stats.Instant
}

// Condition returns the condition that the signal raises.
func (s Signal) Condition() ConditionType { return s.Resource().traits().condition }

// stallWindowFills tells a stall that is still being averaged from one that cannot be read.
func (p *pass) stallWindowFills(o *observation) bool {
	return o.row.stall && p.Summary.Stall.Time == 0 && p.Summary.Stall.Capacity > 0
}

func (p *pass) reportConditions(observations []*observation) {
	for i, kind := range conditionTypes {
		state := &p.state.Conditions[i]
		var met, unknown bool
		for _, o := range observations {
			if o.Threshold.Signal.Condition() != kind || state.Status != True && p.collectionMayRelieve(o) {
				continue
			}
			met, unknown = met || o.Met, unknown || !o.Known && !p.stallWindowFills(o)
			if o.Met && o.Known {
				state.LastMet = p.Now
			}
		}
		p.followRecovery(kind, state, observations)

		status := False
		switch {
		case met || p.within(p.policy.TransitionPeriod, state.LastMet):
			status = True
		case unknown:
			status = Unknown
		}
		if status != state.Status {
			if status == True {
				p.countRise(state)
			}
			state.Status, state.Since = status, p.Now
		}
		if p.leftToKubelet(state, observations) {
			p.decision.LeftToKubelet = append(p.decision.LeftToKubelet, kind)
		}
		p.decision.Conditions = append(p.decision.Conditions, Condition{kind, status, state.Since})
	}
}
