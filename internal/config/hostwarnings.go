package config

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/stats"
)

// HostWarnings returns warnings about settings that do not suit this machine. A
// hung filesystem delays it by two seconds.
func (s *Settings) HostWarnings() []string { return s.HostWarningsBy(measureDisk) }

// HostWarningsBy is HostWarnings for an agent, which measures the filesystems anyway.
// Asking them a second time would leave one more call stuck on a hung mount.
func (s *Settings) HostWarningsBy(measure measureFunc) []string {
	return s.warningsFor(readHost(measure))
}

func (s *Settings) warningsFor(h host) []string {
	capacity, warnings := s.capacities(h)
	for _, t := range s.Policy.Thresholds {
		if warning := s.whyUnworkable(t, capacity[t.Signal], h); warning != "" {
			warnings = append(warnings, label(t)+" "+warning)
		}
	}
	if s.CountSwap && h.swap == 0 {
		warnings = append(warnings, "countSwap is set but this host has no swap")
	}
	return slices.Concat(warnings, s.runtimeHints(h.root), s.backstopWarnings(capacity))
}

// capacities leaves out the signals whose capacity only a runtime can tell.
func (s *Settings) capacities(h host) (capacity map[eviction.Signal]int64, warnings []string) {
	capacity = map[eviction.Signal]int64{eviction.MemoryAvailable: h.memory, eviction.PIDAvailable: h.pids}
	if s.CountSwap {
		capacity[eviction.MemoryAvailable] += h.swap
	}
	for _, disk := range append([]stats.Watched{{Name: "nodefs", Path: s.RootDir}}, s.Filesystems...) {
		bytes, inodes, err := h.measureDisk(disk.Path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			warnings = append(warnings, fmt.Sprintf("the filesystem %s cannot be measured at %q: %v", disk.Name, disk.Path, err))
			continue
		}
		if err != nil && disk.Path != s.StateDir {
			warnings = append(warnings, fmt.Sprintf("the path %q of the filesystem %s does not exist", disk.Path, disk.Name))
		}
		available, inodesFree := eviction.FilesystemSignals(disk.Name)
		capacity[available], capacity[inodesFree] = bytes, inodes
	}
	return capacity, warnings
}

// whyUnworkable says why a threshold cannot work on the host, or returns "".
func (s *Settings) whyUnworkable(t eviction.Threshold, capacity int64, h host) string {
	if t.Signal.Unit() == eviction.TimeShare && h.lacksPSI {
		return "is never met, as this kernel reports no pressure stall information; boot it with psi=1"
	}
	if capacity <= 0 {
		return ""
	}
	total := mebibytes(capacity)
	if t.Signal.Unit() == eviction.Count {
		total = strconv.FormatInt(capacity, 10)
	}
	switch value := t.Value.Of(capacity); {
	case value >= capacity:
		return fmt.Sprintf("is always met, as it is at or above the capacity of %s", total)
	case t.MinimumReclaim.Of(capacity) >= capacity-value:
		return fmt.Sprintf("can never clear, as its minimum reclaim takes it to the capacity of %s", total)
	// The working set counts the kernel's reserve as available; MemAvailable does not.
	case t.Signal == eviction.MemoryAvailable && s.WorkingSet && value <= h.minFree:
		return fmt.Sprintf("cannot fire in time: vm.min_free_kbytes reserves %s that the working set counts as available, "+
			"so the kernel's OOM killer acts first; raise the threshold or use --memory-accounting=available", mebibytes(h.minFree))
	}
	return ""
}

func mebibytes(bytes int64) string { return fmt.Sprintf("%.0fMi", float64(bytes)/(1<<20)) }
