package config

import "github.com/evictd/evictd/eviction"

// Setting is a value in effect. Its Origin is "default", "flag", "kubelet", "kubeletLead", the
// path of a file or the name of an environment variable.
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

// addThreshold adds to the policy, and to the list that shows it.
func (l *loader) addThreshold(t eviction.Threshold, origin string) {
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
	l.Policy.Thresholds, l.Thresholds = append(l.Policy.Thresholds, t), append(l.Thresholds, s)
}

// listSettings records every value that the thresholds do not show with its origin.
func (l *loader) listSettings() {
	for _, signal := range l.signals() {
		add := func(target any, value, origin string) {
			l.Effective = append(l.Effective, Setting{l.fieldOf(target).name + "." + string(signal), value, origin})
		}
		if hard, ok := l.hard[signal]; ok && !isOn(hard.value) {
			add(&l.hard, "off", hard.origin)
		}
		if lead, ok := l.lead[signal]; ok {
			add(&l.lead, formatFor(signal, lead.value), lead.origin)
		}
		if grace, ok := l.grace[signal]; ok {
			add(&l.grace, grace.value.String(), grace.origin)
		}
		if reclaim, ok := l.reclaim[signal]; ok {
			add(&l.reclaim, formatFor(signal, reclaim.value), reclaim.origin)
		}
	}
	for _, f := range l.fields {
		if f.show != nil {
			l.Effective = append(l.Effective, Setting{f.name, f.show(), f.origin})
		} else if f.rows != nil {
			l.Effective = append(l.Effective, f.rows(f)...)
		}
	}
}
