package recording

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/pod"
)

// Event is an action, or a change of condition or of verdict.
type Event struct {
	Time time.Time `json:"time"`
	// Kind is an [eviction.ActionKind], "condition" or "verdict".
	Kind string   `json:"kind"`
	Pod  *pod.Ref `json:"pod,omitempty"`
	Text string   `json:"text"`
	// Hypothetical means that it follows an action that differs from the recorded one.
	Hypothetical bool `json:"hypothetical"`

	// key is that of a verdict.
	key string
}

// timeline lists the events of a run of decisions.
type timeline struct {
	events   []Event
	statuses map[eviction.ConditionType]eviction.Status
	// listed has the keys of the verdicts since the last action or change of condition. An agent that
	// keeps measuring and finding nobody alternates between two.
	listed map[string]bool
	// suppressed has the last Step's verdicts that were left out for that, unless they end the list.
	suppressed []Event
}

func newTimeline() *timeline {
	return &timeline{events: []Event{}, statuses: map[eviction.ConditionType]eviction.Status{}, listed: map[string]bool{}}
}

func (s *timeline) add(at time.Time, o outline, hypothetical bool) {
	add := func(kind, text string, about *pod.Ref) {
		s.events = append(s.events, Event{Time: at, Kind: kind, Pod: about, Text: strings.TrimSpace(text), Hypothetical: hypothetical})
	}
	for _, condition := range o.Conditions {
		if before, known := s.statuses[condition.Type]; before != condition.Status && (known || condition.Status != eviction.False) {
			add("condition", fmt.Sprintf("%s is %s", condition.Type, condition.Status), nil)
			clear(s.listed)
		}
		s.statuses[condition.Type] = condition.Status
	}
	s.addVerdicts(at, o, hypothetical)
	for _, action := range o.Actions {
		if !touchesPod(action) {
			add(string(action.Kind), fmt.Sprintf("%s for %s", action.Kind, action.Signal), nil)
			continue
		}
		text := fmt.Sprintf("%s %s", action.Kind, action.Pod)
		if action.Grace > 0 {
			text += " with a grace of " + action.Grace.String()
		}
		if action.Why != "" {
			text += ": " + action.Why
		}
		add(string(action.Kind), text, &action.Pod)
	}
}

func (s *timeline) addVerdicts(at time.Time, o outline, hypothetical bool) {
	s.suppressed = nil
	for i, verdict := range o.Verdicts {
		event := Event{Time: at, Kind: "verdict", Text: strings.TrimSpace(verdict), Hypothetical: hypothetical, key: o.verdictKey(i)}
		latest := s.events[max(len(s.events)-len(o.Verdicts), 0):]
		if !s.listed[event.key] {
			s.events = append(s.events, event)
		} else if !slices.ContainsFunc(latest, func(e Event) bool { return e.key == event.key }) {
			s.suppressed = append(s.suppressed, event)
		}
	}
	if len(o.Actions) > 0 || len(o.Verdicts) == 0 {
		clear(s.listed)
	}
	for i := range o.Verdicts {
		s.listed[o.verdictKey(i)] = true
	}
}

// end returns the events, which close with the verdicts that stand.
func (s *timeline) end() []Event { return append(s.events, s.suppressed...) }
