package config

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/runtime/kube"
)

// cacheMargin is the least by which memory.available must lead the kubelet's to be of any use
// when only the kubelet counts active page cache as used.
const cacheMargin = 100 << 20

// setBackstops tells each threshold where the kubelet's hard one on the same signal lies. Only
// the runtime knows whether nodefs and imagefs share a disk, so neither stands in for the other.
func (l *loader) setBackstops() {
	if !l.Uses(kube.Name) || l.backstop == nil && !l.following {
		return
	}
	for i, ours := range l.Policy.Thresholds {
		// No kubelet evicts on a stall.
		if theirs := l.kubeletThreshold(ours.Signal, false).Value; isOn(theirs) && ours.Signal.Unit() != eviction.TimeShare {
			_, origin := l.hardThreshold(ours.Signal)
			l.Policy.Thresholds[i].Lead = !ours.Soft && origin == originLead
			if l.Policy.Thresholds[i].Backstop = theirs; l.backstop != nil {
				l.Thresholds[i].Backstop = formatFor(ours.Signal, theirs)
			}
		}
	}
}

// backstopWarnings compares the settings with those of the kubelet.
func (s *Settings) backstopWarnings(capacity map[eviction.Signal]int64) (warnings []string) {
	kubelet := s.backstop
	switch {
	case s.kubeletTrouble == "":
	case kubelet != nil:
		warnings = append(warnings, fmt.Sprintf("cannot tell whether the kubelet's settings are those of %s: %s", s.KubeletSource, s.kubeletTrouble))
	case s.following:
		warnings = append(warnings, "cannot tell whether the kubelet would act first, so kubeletLead is added to its default thresholds: "+s.kubeletTrouble)
	default:
		warnings = append(warnings, "cannot tell whether the kubelet would act first: "+s.kubeletTrouble)
	}
	if kubelet == nil {
		return warnings
	}
	if kubelet.misplaced != nil {
		warnings = append(warnings, fmt.Sprintf("in the kubelet's settings, %v", kubelet.misplaced))
	}
	for _, theirs := range kubelet.Policy.Thresholds {
		// The kubelet takes the allocatable one from memory.available.
		if warning := s.whyKubeletActsFirst(theirs, capacity); warning != "" && theirs.Signal != eviction.AllocatableMemoryAvailable {
			warnings = append(warnings, warning)
		}
	}
	// A running kubelet's socket is compared by the runtime, and not by its name.
	if s.Kubelet.CRISocket == "" && kubelet.namesRuntime() && s.Uses(kube.Name) && !samePlace(kubelet.CRISocket, s.CRISocket) {
		warnings = append(warnings, fmt.Sprintf("the kubelet uses the runtime at %q, not %q; set --container-runtime-endpoint", kubelet.CRISocket, s.CRISocket))
	}
	return warnings
}

func loadKubelet(path string) (*loader, error) {
	l := newLoader(0)
	file, err := l.readLayer("--kubelet-config", path)
	if err != nil {
		return nil, err
	}
	if !file.kubelet {
		return nil, fmt.Errorf("--kubelet-config %q: not a %s", path, kubeletKind)
	}
	return l, l.load(file)
}

// whyKubeletActsFirst says why a threshold of the kubelet's could trip first, or returns "".
func (s *Settings) whyKubeletActsFirst(theirs eviction.Threshold, capacity map[eviction.Signal]int64) string {
	// Only the runtime knows the size of imagefs. That of nodefs is the best guess.
	size, twin := capacity[cmp.Or(nodeFsTwin[theirs.Signal], theirs.Signal)], nodeFsTwin[theirs.Signal]
	for imagefs, nodefs := range nodeFsTwin {
		if theirs.Signal == nodefs {
			twin = imagefs
		}
	}
	leads := func(signal eviction.Signal, margin int64) bool {
		return slices.ContainsFunc(s.Policy.Thresholds, func(ours eviction.Threshold) bool {
			switch {
			case ours.Signal != signal || ours.Grace > theirs.Grace || ours.YieldsTo == theirs.Signal:
				return false
			case size <= 0:
				return !alwaysMetFirst(signal, theirs.Value, ours.Value)
			default:
				return ours.Value.Of(size)-margin > theirs.Value.Of(size)
			}
		})
	}
	countsMore := theirs.Signal == eviction.MemoryAvailable && !s.WorkingSet
	switch {
	case countsMore && !leads(theirs.Signal, cacheMargin-1):
		return fmt.Sprintf("the kubelet may act first, on %s, as it also counts active page cache as used; set evictd's at least %s above it",
			label(theirs), mebibytes(cacheMargin))
	case leads(theirs.Signal, 0):
		return ""
	case leads(twin, 0):
		return fmt.Sprintf("if images have a disk of their own, the kubelet may act first, on %s; set evictd's above it", label(theirs))
	default:
		return fmt.Sprintf("the kubelet may act first, on %s; set evictd's above it", label(theirs))
	}
}
