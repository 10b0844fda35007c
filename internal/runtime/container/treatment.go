package container

import (
	"cmp"
	"strings"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/pod"
)

// Treatment is what the rules, a container's labels and disposableContainers come to together.
type Treatment struct {
	// Pod has no UID or runtime.
	Pod pod.Pod
	// Disposable means that the container may be removed with its data, and Restart that it is to be started
	// again after an eviction.
	Disposable, Pausable, Restart bool
}

// TreatmentOf lets a rule outweigh a label, since a running container cannot be relabelled. But data is kept if
// either says so, and no rule lifts the protection of a label that cannot be read, which is the error.
func TreatmentOf(settings *runtime.Settings, found Found) (Treatment, error) {
	return treatmentOf(settings, found, Patterns(settings.Disposable).match(found))
}

// treatmentOf takes whether the container is disposable if neither a rule nor a label says.
func treatmentOf(settings *runtime.Settings, found Found, disposable bool) (Treatment, error) {
	rule := settings.RuleFor(found.Name, found.Labels)
	described, err := Describe(found)
	t := Treatment{Pod: rule.Apply(described)}
	imposed := found.Protected || err != nil
	t.Pod.ProtectedOnRequest = t.Pod.Protected && !imposed
	if t.Pod.Protected = t.Pod.Protected || imposed; !t.Pod.Evictable() {
		return t, err
	}
	switch label := switchOf(found, labelDisposable); {
	case found.AutoRemove:
		t.Disposable = true
	case label != nil && !*label:
	default:
		t.Disposable = *cmp.Or(rule.Disposable, label, &disposable)
	}
	t.Pausable = *cmp.Or(rule.Pausable, switchOf(found, labelPausable), new(false))
	t.Restart = *cmp.Or(rule.Restart, new(false)) && !t.Disposable
	return t, nil
}

// Disposable reports whether a container, running or dead, may be removed with its data.
func Disposable(settings *runtime.Settings, found Found) bool {
	t, _ := TreatmentOf(settings, found)
	return t.Disposable
}

// Spared reports whether a label or a rule forbids the removal of a container, even of one that is garbage
// without being disposable.
func Spared(settings *runtime.Settings, found Found) bool {
	t, _ := treatmentOf(settings, found, true)
	return !t.Disposable
}

// switchOf returns nil without the label.
func switchOf(found Found, label string) *bool {
	value, labelled := found.Labels[label]
	if !labelled {
		return nil
	}
	on, _ := readSwitch(strings.TrimSpace(value)) // Describe reports it.
	return &on
}
