package config

import "github.com/evictd/evictd/eviction"

// Setting is a value in effect. Its Origin is "default", "flag", the path of a
// file or the name of an environment variable.
type Setting struct {
	Name   string `json:"name"`
	Value  string `json:"value"`
	Origin string `json:"origin"`
}

// ThresholdSetting is a threshold in effect, spelt as the settings spell it.
type ThresholdSetting struct {
	Signal eviction.Signal `json:"signal"`
	Kind   string          `json:"kind"`
	Value  string          `json:"value"`
	Origin string          `json:"origin"`

	GracePeriod    string          `json:"gracePeriod,omitempty"`
	MinimumReclaim string          `json:"minimumReclaim,omitempty"`
	YieldsTo       eviction.Signal `json:"yieldsTo,omitempty"`
	CopiedFrom     eviction.Signal `json:"copiedFrom,omitempty"`
	// Backstop is the kubelet's hard threshold on the signal.
	Backstop string `json:"backstop,omitempty"`
}

func (l *loader) describe(t eviction.Threshold, origin string) ThresholdSetting {
	s := ThresholdSetting{
		Signal: t.Signal, Kind: t.Kind(), Value: formatFor(t.Signal, t.Value), Origin: origin, YieldsTo: t.YieldsTo,
	}
	if t.Soft {
		s.GracePeriod = t.Grace.String()
	} else if _, isSet := l.hard[t.Signal]; !isSet {
		s.CopiedFrom = eviction.MemoryAvailable
	}
	if isOn(t.MinimumReclaim) {
		s.MinimumReclaim = formatFor(t.Signal, t.MinimumReclaim)
	}
	return s
}

// listSettings records every value that the thresholds do not show with its origin.
func (l *loader) listSettings() {
	for _, signal := range l.signals() {
		add := func(field, value, origin string) {
			l.Effective = append(l.Effective, Setting{field + "." + string(signal), value, origin})
		}
		if hard, ok := l.hard[signal]; ok && !isOn(hard.value) {
			add(fieldHard, "off", hard.origin)
		}
		if grace, ok := l.grace[signal]; ok {
			add(fieldGrace, grace.value.String(), grace.origin)
		}
		if reclaim, ok := l.reclaim[signal]; ok {
			add(fieldReclaim, formatFor(signal, reclaim.value), reclaim.origin)
		}
	}
	for _, f := range l.fields {
		if f.store.show != nil {
			l.Effective = append(l.Effective, Setting{f.name, f.store.show(), l.given[f.name].origin})
		} else if f.store.rows != nil {
			l.Effective = append(l.Effective, f.store.rows()...)
		}
	}
}
