package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/runtime/kube"
)

// cacheMargin is the least by which memory.available must lead the kubelet's to be of any use
// when only the kubelet counts active page cache as used.
const cacheMargin = 100 << 20

// readBackstop reads the kubelet's file, if it was named or the kubelet's pods may be evicted.
func (l *loader) readBackstop() {
	isDefault := l.fieldOf(&l.KubeletConfig).isDefault()
	if l.KubeletConfig == "" || isDefault && !l.Uses(kube.Name) {
		return
	}
	if kubelet, err := loadKubelet(l.KubeletConfig); err == nil {
		l.backstop = kubelet
		l.setBackstops()
	} else if !isDefault || !errors.Is(err, fs.ErrNotExist) {
		l.backstopErr = err
	}
}

// setBackstops tells each threshold where the kubelet's hard one on the same signal lies. Only
// the runtime knows whether nodefs and imagefs share a disk, so neither stands in for the other.
func (s *Settings) setBackstops() {
	for _, theirs := range s.backstop.Policy.Thresholds {
		for i, ours := range s.Policy.Thresholds {
			// No kubelet evicts on a stall.
			if s.Uses(kube.Name) && ours.Signal == theirs.Signal && !theirs.Soft && ours.Signal.Unit() != eviction.TimeShare {
				s.Policy.Thresholds[i].Backstop, s.Thresholds[i].Backstop = theirs.Value, formatFor(ours.Signal, theirs.Value)
			}
		}
	}
}

// backstopWarnings compares the settings with those of the kubelet.
func (s *Settings) backstopWarnings(capacity map[eviction.Signal]int64) (warnings []string) {
	kubelet := s.backstop
	if s.backstopErr != nil {
		return []string{fmt.Sprintf("cannot tell whether the kubelet would act first: %v", s.backstopErr)}
	} else if kubelet == nil {
		return nil
	}
	for _, theirs := range kubelet.Policy.Thresholds {
		// The kubelet takes the allocatable one from memory.available.
		if warning := s.whyKubeletActsFirst(theirs, capacity); warning != "" && theirs.Signal != eviction.AllocatableMemoryAvailable {
			warnings = append(warnings, warning)
		}
	}
	if named := !kubelet.fieldOf(&kubelet.CRISocket).isDefault(); named && s.Uses(kube.Name) && !samePlace(kubelet.CRISocket, s.CRISocket) {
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
