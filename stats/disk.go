package stats

import (
	"maps"
	"slices"

	"github.com/evictd/evictd/internal/sys/dirtree"
	"github.com/evictd/evictd/internal/sys/trend"
)

// The kinds of the bytes in DeviceUsage.Elsewhere.
const (
	elsewhereKind = "elsewhere"
	othersKind    = "written-by-others"
)

type deviceSeries struct {
	bytes, inodes trend.Series
	sharing       sharing
}

// addElsewhere adds to a pod's walk what it has written beyond it, and returns that by device.
func (p *Provider) addElsewhere(target Target, found tallies) (elsewhere map[uint64]Written) {
	if p.config.Elsewhere != nil {
		elsewhere = p.config.Elsewhere(target)
	}
	for device, written := range elsewhere {
		elsewhere[device] = found.addElsewhere(device, written)
	}
	return elsewhere
}

// addElsewhere returns what it has added, as it takes off no more than is kept.
func (t tallies) addElsewhere(device uint64, written Written) Written {
	var kept dirtree.Size
	if t[device] != nil {
		kept = t[device].kept
	}
	if written.Bytes, written.Inodes = max(written.Bytes, -kept.Bytes), max(written.Inodes, -kept.Inodes); written.Bytes == 0 && written.Inodes == 0 {
		return written
	}
	kind := elsewhereKind
	if written.Bytes < 0 {
		kind = othersKind
	}
	t.add(device, kind, dirtree.Size{Bytes: written.Bytes, Inodes: written.Inodes}, true)
	return written
}

func (r *podReader) recordDisk(began Instant, found tallies, parts []Part, err error) {
	previous := r.latest.Disk
	// A tree that has become readable again has not grown.
	follows := r.diskPacer.finish(began) && (previous.Error == "" || err != nil)
	maps.DeleteFunc(r.disk, func(device uint64, _ *deviceSeries) bool { return !follows || found[device] == nil })

	r.latest.Disk = Disk{Time: began, Took: r.diskPacer.ended.Sub(began), Repeated: follows, Parts: parts}
	if err != nil {
		r.latest.Disk.Error = err.Error()
	}
	for _, device := range slices.Sorted(maps.Keys(found)) {
		history, tally := r.disk[device], found[device]
		if history == nil {
			history = &deviceSeries{}
			r.disk[device] = history
			if follows {
				history.bytes.Record(previous.Time.Sub(0), 0)
				history.inodes.Record(previous.Time.Sub(0), 0)
			}
		}
		r.latest.Disk.Devices = append(r.latest.Disk.Devices, DeviceUsage{
			Device:      device,
			Bytes:       history.recordBytes(began, tally),
			Inodes:      recordUsage(&history.inodes, began, tally.all.Inodes, tally.kept.Inodes),
			BytesByKind: tally.byKind,
		})
	}
}
