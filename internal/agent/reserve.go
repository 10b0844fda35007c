package agent

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/reclaim/reserve"
	"github.com/evictd/evictd/internal/runtime/cri"
	"github.com/evictd/evictd/internal/runtime/docker"
	"github.com/evictd/evictd/internal/runtime/kube"
	"github.com/evictd/evictd/internal/runtime/runc"
	"github.com/evictd/evictd/stats"
)

// keepReserves has the loop's readings make and release the reserves of a container host.
func (a *agent) keepReserves() {
	// Named after the state directory, so that two agents leave each other's alone.
	name := "evictd-reserve-" + strings.TrimPrefix(filepath.Base(a.dirs.run), "state-")
	a.reserves = reserve.NewKeeper(name, a.Log.Logger, func() {
		a.provider.ForgetTrends()
		signal(a.poke)
	})
	if a.Settings.Uses(cri.Name, docker.Name, runc.Name, kube.Name) {
		a.observers = append(a.observers, func(eviction.Decision) { a.tendReserves() })
	}
}

func (a *agent) tendReserves() {
	var disks []reserve.Disk
	settings := a.current.Load().settings
	for _, filesystem := range a.provider.Summary().Filesystems {
		// Until it is known where that is, neither are the thresholds on any device.
		if filesystem.Device == 0 && filesystem.Name == eviction.ImageFsAvailable.Filesystem() && !settings.DryRun {
			return
		}
		if settings.DryRun || filesystem.Device == 0 {
			continue
		}
		i := slices.IndexFunc(disks, func(d reserve.Disk) bool { return d.Device == filesystem.Device })
		if i < 0 {
			disk := reserve.Disk{
				Filesystem: filesystem, ByteThreshold: a.pressedBelow(filesystem.Device, eviction.Storage), InodeThreshold: a.pressedBelow(filesystem.Device, eviction.Inodes),
			}
			// The state directory is the one place that the unit is sure to let the agent write.
			disk.Directories = []string{a.dirs.state}
			i, disks = len(disks), append(disks, disk)
		}
		disks[i].Directories = append(disks[i].Directories, filesystem.Path)
	}
	a.reserves.Tend(disks, settings.ReserveBytes)
}

// pressedBelow includes the minimum reclaim of a threshold that has tripped.
func (a *agent) pressedBelow(device uint64, resource eviction.Resource) int64 {
	amount, _ := a.outlook(device, resource)
	for _, goal := range a.pressureGoals() {
		if goal.Device == device && goal.Signal.Resource() == resource {
			amount = max(amount, goal.Amount)
		}
	}
	return amount
}

// makeRoom lets a daemon write on a disk that is full.
func (a *agent) makeRoom() { a.reserves.Release() }

// summary is what decisions go by. The room that a released reserve gave is not in it, or
// the release would pass for relief.
func (a *agent) summary() stats.Summary {
	summary := a.provider.Summary()
	a.discountReserves(&summary)
	return summary
}

func (a *agent) discountReserves(summary *stats.Summary) {
	for i, filesystem := range summary.Filesystems {
		filesystem = a.reserves.Discount(filesystem)
		filesystem.Bytes.Available, filesystem.Inodes.Available = max(filesystem.Bytes.Available, 0), max(filesystem.Inodes.Available, 0)
		summary.Filesystems[i] = filesystem
	}
}
