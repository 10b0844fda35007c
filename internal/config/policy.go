package config

import (
	"errors"
	"slices"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/runtime/kube"
)

var parseEnforced = oneOf("pods", "none", "system-reserved", "kube-reserved", "system-reserved-compressible", "kube-reserved-compressible")

func (l *loader) checkEnforced() error {
	if len(l.enforced) > 1 && slices.Contains(l.enforced, "none") {
		return errors.New(`"none" must stand alone`)
	}
	return nil
}

// buildPolicy joins the four maps into thresholds: by signal, hard before soft.
func (l *loader) buildPolicy() error {
	l.Policy.IgnoreStorageLimits, l.Policy.BesideKubelet = !l.isolation, l.Uses(kube.Name)
	if l.processKill != "none" {
		l.Policy.SingleProcessKill = l.processKill
	}
	for _, hook := range l.Hooks {
		l.Policy.ReclaimHooks = append(l.Policy.ReclaimHooks, hook.Reclaims...)
		if hook.PrecedesEviction() {
			l.Policy.BeforeEvictionTimeout = hook.Timeout
		}
	}
	for _, signal := range l.signals() {
		if t, origin := l.hardThreshold(signal); isOn(t.Value) {
			l.addThreshold(t, origin)
		}
		soft := l.soft[signal]
		if !isOn(soft.value) {
			continue
		}
		grace, ok := l.grace[signal]
		if !ok {
			return soft.node.Errorf("a soft threshold needs a grace period; set evictionSoftGracePeriod, or --eviction-soft-grace-period=%s=1m30s", signal)
		}
		l.addThreshold(eviction.Threshold{
			Signal: signal, Value: soft.value, Soft: true, Grace: grace.value, MinimumReclaim: l.reclaim[signal].value,
		}, soft.origin)
	}
	return nil
}

func (l *loader) hardThreshold(signal eviction.Signal) (t eviction.Threshold, origin string) {
	hard, isSet := l.hard[signal]
	reclaim, hasReclaim := l.reclaim[signal]
	if signal == eviction.AllocatableMemoryAvailable && !isSet && slices.Contains(l.enforced, "pods") {
		hard = l.hard[eviction.MemoryAvailable]
		if !hasReclaim {
			reclaim = l.reclaim[eviction.MemoryAvailable]
		}
	}
	t = eviction.Threshold{Signal: signal, Value: hard.value, MinimumReclaim: reclaim.value}
	// On one disk, imagefs's default would override a nodefs threshold that the operator set or turned off.
	if nodefs, ok := nodeFsTwin[signal]; ok && hard.isDefault() && (!l.hard[nodefs].isDefault() || isOn(l.soft[nodefs].value)) {
		t.YieldsTo = nodefs
	}
	return t, hard.origin
}

var nodeFsTwin = map[eviction.Signal]eviction.Signal{
	eviction.ImageFsAvailable:  eviction.NodeFsAvailable,
	eviction.ImageFsInodesFree: eviction.NodeFsInodesFree,
}

func isOn(v eviction.Value) bool { return v != eviction.Value{} }
