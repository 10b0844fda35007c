package config

import (
	"slices"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/runtime/kube"
)

// Beside a kubelet of unknown settings the marks are as late as can be. They then lie just before the
// agent's own thresholds, at which the images would go anyway.
const latestHighPercent, latestLowPercent = 99, 95

// deriveKubeletGC takes what the operator has not set from the kubelet, which keeps the maximum age and the containers.
func (l *loader) deriveKubeletGC() {
	if !l.Uses(kube.Name) {
		return
	}
	own, kubelet, policy := &l.GC, l.backstop, l.GC
	policy.MaxImageAge = 0
	if kubelet != nil && l.fieldOf(&own.MinImageAge).isDefault() {
		policy.MinImageAge = kubelet.GC.MinImageAge
	}
	switch {
	case l.setsOwn(&own.HighPercent):
		// Turning the agent's marks off too must not make it remove more.
		policy.KubeletKeepsImages = own.HighPercent >= 100 && kubelet != nil && kubelet.keepsImages()
	case kubelet != nil:
		policy.HighPercent, policy.LowPercent, policy.KubeletKeepsImages = kubelet.GC.HighPercent, kubelet.GC.LowPercent, kubelet.keepsImages()
	case l.kubelet:
		policy.KubeletKeepsImages = l.keepsImages()
	default:
		policy.HighPercent, policy.LowPercent = latestHighPercent, latestLowPercent
	}
	if l.setsOwn(&own.LowPercent) {
		policy.LowPercent = own.LowPercent
	}
	policy.KubeletMarksOff = policy.HighPercent >= 100 && kubelet != nil && kubelet.GC.HighPercent >= 100
	l.KubeletGC, l.Policy.CollectBeforeCondition = policy, policy.HighPercent < 100 || policy.KubeletMarksOff && !policy.KubeletKeepsImages
}

// setsOwn reports whether a value was written for the agent, and not for a kubelet whose file it was given.
func (l *loader) setsOwn(target any) bool {
	f := l.fieldOf(target)
	return !f.isDefault() && (!l.kubelet || f.origin == originFlag)
}

// keepsImages holds for a kubelet that never removes an image for room. With its marks off, a threshold
// on a disk still has it remove them before it evicts.
func (s *Settings) keepsImages() bool {
	return s.GC.HighPercent >= 100 && !slices.ContainsFunc(s.Policy.Thresholds, func(t eviction.Threshold) bool {
		return t.Signal.Condition() == eviction.DiskPressure
	})
}

// checkImageGC fails on settings that contradict each other.
func (l *loader) checkImageGC() error {
	switch gc := &l.GC; {
	case gc.LowPercent >= gc.HighPercent && gc.HighPercent < 100:
		return contradiction(l.fieldOf(&gc.LowPercent), "less", l.fieldOf(&gc.HighPercent))
	case gc.MaxImageAge != 0 && gc.MaxImageAge <= gc.MinImageAge:
		return contradiction(l.fieldOf(&gc.MaxImageAge), "more", l.fieldOf(&gc.MinImageAge))
	}
	return nil
}

// contradiction places the error at a field that was set, and says where each value is from.
func contradiction(one *field, relation string, other *field) error {
	at := one.node
	if one.isDefault() {
		at = other.node
	}
	return at.Errorf("%s (%s, %s) must be %s than %s (%s, %s)", one.name, one.node.Text, one.origin, relation, other.name, other.node.Text, other.origin)
}
