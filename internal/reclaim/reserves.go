package reclaim

import (
	"slices"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/reclaim/reserve"
	"github.com/evictd/evictd/stats"
)

// tendReserves makes and releases the reserves. A dry run keeps none.
func (r *Reclaimer) tendReserves(filesystems []stats.Filesystem) {
	var disks []reserve.Disk
	settings := r.Settings()
	for _, filesystem := range filesystems {
		if settings.DryRun {
			break
		}
		// Until it is known where imagefs is, neither are the thresholds on any device.
		if filesystem.Device == 0 && filesystem.Name == eviction.ImageFsAvailable.Filesystem() {
			return
		}
		i := slices.IndexFunc(disks, func(d reserve.Disk) bool { return d.Device == filesystem.Device })
		if i >= 0 {
			disks[i].Directories = append(disks[i].Directories, filesystem.Path)
		} else if filesystem.Device != 0 {
			disks = append(disks, reserve.Disk{
				Filesystem: filesystem, Directories: []string{r.StateDir, filesystem.Path},
				ByteThreshold: r.pressureBelow(filesystem.Device, eviction.Storage), InodeThreshold: r.pressureBelow(filesystem.Device, eviction.Inodes),
			})
		}
	}
	r.Reserves.Tend(disks, settings.ReserveBytes)
}

// pressureBelow includes the minimum reclaim of a threshold that has tripped.
func (r *Reclaimer) pressureBelow(device uint64, resource eviction.Resource) int64 {
	amount, _ := r.outlook(device, resource)
	for _, goal := range r.goals() {
		if goal.Device == device && goal.Signal.Resource() == resource {
			amount = max(amount, goal.Amount)
		}
	}
	return amount
}

// discountReserves takes out the room that a released reserve gave, or the release would pass for relief.
func (r *Reclaimer) discountReserves(summary *stats.Summary) {
	for i, filesystem := range summary.Filesystems {
		filesystem = r.Reserves.Discount(filesystem)
		filesystem.Bytes.Available, filesystem.Inodes.Available = max(filesystem.Bytes.Available, 0), max(filesystem.Inodes.Available, 0)
		summary.Filesystems[i] = filesystem
	}
}
