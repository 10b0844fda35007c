package inspect

import (
	"slices"

	"github.com/evictd/evictd/internal/sys/machine"
	"github.com/evictd/evictd/stats"
)

// MachineOf describes the machine, and each watched filesystem once.
func MachineOf(summary *stats.Summary) machine.Info {
	var mounts []string
	for _, filesystem := range summary.Filesystems {
		if filesystem.Mount != "" && !slices.Contains(mounts, filesystem.Mount) {
			mounts = append(mounts, filesystem.Mount)
		}
	}
	return machine.Describe(mounts)
}
