package controller

import (
	"errors"
	"slices"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/stats"
)

// placement is whether the pods' files are where the agent looks.
type placement int

const (
	placed placement = iota
	unchecked
	misplaced
)

func placementOf(err error) placement {
	switch {
	case err == nil:
		return placed
	case errors.Is(err, runtime.ErrNotSynced):
		return unchecked
	default:
		return misplaced
	}
}

// withoutDisk is the policy of an agent that cannot see what the pods keep on disk.
func withoutDisk(policy eviction.Policy) eviction.Policy {
	policy.IgnoreStorageLimits = true
	policy.Thresholds = slices.DeleteFunc(slices.Clone(policy.Thresholds), func(t eviction.Threshold) bool {
		return t.Signal.Condition() == eviction.DiskPressure
	})
	return policy
}

// forgetDisks makes the readings unknown, as they may be of the wrong disks. The thresholds keep their timers.
func forgetDisks(summary *stats.Summary) {
	for i := range summary.Filesystems {
		summary.Filesystems[i].Bytes.Time, summary.Filesystems[i].Inodes.Time = 0, 0
	}
}
