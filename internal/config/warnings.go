package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/runtime/systemd"
)

// A threshold in bytes below this has most likely lost its unit.
const implausiblySmall = 1 << 20

// warnOfDoubtfulSettings adds the warnings that need no look at the host.
func (l *loader) warnOfDoubtfulSettings() {
	l.warnOfDroppedDefaults()
	l.warnOfUnusedSettings()
	l.warnOfUnusedRules()
	if len(l.Policy.Thresholds) == 0 {
		l.warn("no threshold is set, so no pressure will be reported or relieved")
	}
	for _, signal := range l.signals() {
		l.warnOfSignal(signal)
	}
	for _, fs := range l.Filesystems {
		if !slices.ContainsFunc(l.Policy.Thresholds, func(t eviction.Threshold) bool { return t.Signal.Filesystem() == fs.Name }) {
			l.warn("the filesystem %q has no threshold, so it is only reported; set one on %s.available", fs.Name, fs.Name)
		}
	}
	hasSoft := slices.ContainsFunc(l.Policy.Thresholds, func(t eviction.Threshold) bool { return t.Soft })
	if l.Policy.MaxPodGrace == 0 && (hasSoft || !l.fieldOf(&l.Policy.MaxPodGrace).isDefault()) {
		l.warn("evictionMaxPodGracePeriod is 0, so a soft eviction gives a pod no grace; set a number of seconds, or -1 for the pod's own grace period")
	}
	if recovery := l.Policy.RecoveryPeriod; recovery > 0 && recovery >= l.Policy.TransitionPeriod {
		l.warn("evictionPressureRecoveryPeriod has no effect, as it is not shorter than evictionPressureTransitionPeriod")
	}
	if l.WorkingSet && l.fieldOf(&l.accounting).isDefault() {
		l.warn("a %s selects the working set, which counts active page cache as used, so reading files can cause an eviction; --memory-accounting=available avoids that", kubeletKind)
	}
	switch named := l.Uses(systemd.Name); {
	case named && len(l.SystemdPods) == 0:
		l.warn("the systemd runtime is named but systemdPods is empty, so no unit can be evicted")
	case !named && len(l.SystemdPods) > 0:
		l.warn("systemdPods has no effect without --runtime=systemd")
	}
}

func (l *loader) warnOfDroppedDefaults() {
	var dropped []string
	defaults := defaultHard()
	for _, signal := range builtInSignals {
		initial, hasDefault := defaults[signal]
		if _, isSet := l.hard[signal]; hasDefault && !isSet {
			dropped = append(dropped, string(signal)+"<"+FormatValue(initial.value))
		}
	}
	if len(dropped) > 0 {
		l.warn("these default hard thresholds are dropped: %s; list them to keep them, or set them to 0%% to confirm", strings.Join(dropped, ", "))
	}
}

func (l *loader) warnOfSignal(signal eviction.Signal) {
	hard, _ := l.hardThreshold(signal)
	soft := l.soft[signal]
	for _, e := range []entry[eviction.Value]{l.hard[signal], soft} {
		if amount := e.value.Quantity; signal.Unit() == eviction.Bytes && amount > 0 && amount < implausiblySmall {
			l.warnAt(e.node, "%q is only %d bytes; is a unit such as Mi, or a %%, missing?", e.node.Text, amount)
		}
	}
	grace, hasGrace := l.grace[signal]
	switch {
	case hasGrace && !isOn(soft.value):
		l.warnAt(grace.node, "has no effect without a soft threshold for the signal")
	case hasGrace && grace.value == 0:
		l.warnAt(grace.node, "a grace period of 0s makes the soft threshold a hard one")
	}
	if reclaim := l.reclaim[signal]; isOn(reclaim.value) && !isOn(hard.Value) && !isOn(soft.value) {
		l.warnAt(reclaim.node, "has no effect without a threshold for the signal")
	}
	if isOn(hard.Value) && isOn(soft.value) && hard.YieldsTo == "" && alwaysMetFirst(signal, hard.Value, soft.value) {
		l.warnAt(soft.node, "has no effect, as %s is met first", label(hard))
	}
}

// alwaysMetFirst reports whether a is met no later than b, whatever the capacity.
func alwaysMetFirst(signal eviction.Signal, a, b eviction.Value) bool {
	switch {
	case signal.Unit() == eviction.TimeShare:
		return a.Fraction <= b.Fraction
	case a.Fraction == 0 && b.Fraction == 0:
		return a.Quantity >= b.Quantity
	case b.Fraction == 0:
		return a.Extra >= b.Quantity
	default:
		return a.Quantity == 0 && a.Fraction >= b.Fraction && a.Extra >= b.Extra
	}
}

// label names a threshold in a sentence.
func label(t eviction.Threshold) string {
	operator, _ := operatorFor(string(t.Signal), thresholdPairs)
	return fmt.Sprintf("the %s threshold %s%s%s", t.Kind(), t.Signal, operator, formatFor(t.Signal, t.Value))
}
