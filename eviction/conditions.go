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
func (s Signal) Condition() ConditionType {
	switch s.Resource() {
	case Memory:
		return MemoryPressure
	case PIDs:
		return PIDPressure
	default:
		return DiskPressure
	}
}

func (p *pass) reportConditions(watches []*watch) {
	for i, kind := range [...]ConditionType{MemoryPressure, DiskPressure, PIDPressure} {
		state := &p.state.Conditions[i]
		var met, unknown bool
		for _, w := range watches {
			if w.Threshold.Signal.Condition() != kind {
				continue
			}
			met, unknown = met || w.Met, unknown || !w.Known
			if w.Met && w.Known {
				state.LastMet = p.Now
			}
		}

		status := False
		switch {
		case met || p.within(p.policy.TransitionPeriod, state.LastMet):
			status = True
		case unknown:
			status = Unknown
		}
		if status != state.Status {
			state.Status, state.Since = status, p.Now
		}
		p.decision.Conditions = append(p.decision.Conditions, Condition{kind, status, state.Since})
	}
}
