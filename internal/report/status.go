package report

import "github.com/evictd/evictd/eviction"

// StatusCondition is the Node's condition whose message is the status. Like the others it is
// True when something is wrong: here, that the agent is not ready.
const StatusCondition = "EvictdAgentProblem"

// Status is what an agent says of itself. It has no reading, so it seldom changes.
type Status struct {
	AgentVersion string `json:"agentVersion"`
	DryRun       bool   `json:"dryRun,omitempty"`
	// NotReady says why the agent is not, if it is not.
	NotReady string `json:"notReady,omitempty"`
	// Stopped is the agent's last word.
	Stopped bool `json:"stopped,omitempty"`
	// DaemonSet, as NAMESPACE/NAME, and BootID let a reader tell that the agent has gone without one.
	DaemonSet string `json:"daemonSet,omitempty"`
	BootID    string `json:"bootID,omitempty"`

	AutoscalerTaints  bool        `json:"autoscalerTaints,omitempty"`
	MemoryTaintEffect string      `json:"memoryTaintEffect"`
	Thresholds        []Threshold `json:"thresholds"`
	Warnings          []string    `json:"warnings,omitempty"`
	// Omitted counts the warnings and thresholds for which there was no room.
	Omitted int `json:"omitted,omitempty"`
}

// Threshold is spelt as in the settings.
type Threshold struct {
	Signal eviction.Signal `json:"signal"`
	Kind   string          `json:"kind"`
	Value  string          `json:"value"`
	// Kubelet is the kubelet's hard threshold on the signal, if it has one that the agent knows of.
	Kubelet string `json:"kubelet,omitempty"`
}

// Encode returns the condition's message.
func (s Status) Encode() string {
	s.NotReady = Clip(s.NotReady)
	warnings := s.Warnings
	s.Warnings = nil
	for _, warning := range warnings {
		s.Warnings = append(s.Warnings, Clip(warning))
	}
	for ; ; s.Omitted++ {
		text := encode(struct {
			versioned
			Status
		}{versioned{version}, s})
		switch {
		case len(text) <= maxSize || len(s.Warnings)+len(s.Thresholds) == 0:
			return text
		case len(s.Warnings) > 0:
			s.Warnings = s.Warnings[:len(s.Warnings)-1]
		default:
			s.Thresholds = s.Thresholds[:len(s.Thresholds)-1]
		}
	}
}

// ParseStatus reads the condition's message.
func ParseStatus(text string) (Status, error) { return parse[Status](text) }
