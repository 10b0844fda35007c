package plan

import (
	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/stats"
)

// Room is what jobs may take of one resource.
type Room struct {
	// Known is false without a reading, and then nobody is held back.
	Known bool
	// Free is what is available above the highest threshold, and negative below it. Usable is what
	// an empty node would have free.
	Free, Usable int64
	// Signal has the least free.
	Signal eviction.Signal
}

func (r Room) margin() int64 { return r.Usable / marginShare }

func (r Room) jitter() int64 { return leastBrake + r.Usable/jitterShare }

// Node is the node at one moment.
type Node struct {
	Now             stats.Instant
	Memory, Storage Room
	// Met is a signal whose threshold is met, if there is any.
	Met eviction.Signal
}

// NodeOf goes by the readings and the thresholds, and not by the conditions, which outlast their cause.
func NodeOf(summary *stats.Summary, thresholds []eviction.ThresholdStatus, now stats.Instant) Node {
	node := Node{Now: now}
	for _, t := range thresholds {
		if t.Met && t.Known {
			node.Met = t.Threshold.Signal
		}
	}
	roomOf := func(signals ...eviction.Signal) (room Room) {
		for _, signal := range signals {
			reading := signal.Reading(summary, now)
			if reading.Time == 0 {
				continue
			}
			var highest int64
			for _, t := range thresholds {
				if t.Threshold.Signal == signal || sameDisk(summary, t.Threshold.Signal, signal) {
					highest = max(highest, t.Threshold.Value.Of(reading.Capacity))
				}
			}
			own := Room{Known: true, Free: reading.Available - highest, Usable: max(reading.Capacity-highest, 0), Signal: signal}
			if !room.Known {
				room = own
			}
			if room.Usable = min(room.Usable, own.Usable); own.Free < room.Free {
				room.Free, room.Signal = own.Free, signal
			}
		}
		return room
	}
	node.Memory = roomOf(eviction.MemoryAvailable, eviction.AllocatableMemoryAvailable)
	node.Storage = roomOf(eviction.NodeFsAvailable)
	return node
}

func sameDisk(summary *stats.Summary, a, b eviction.Signal) bool {
	one, _ := summary.Filesystem(a.Filesystem())
	other, _ := summary.Filesystem(b.Filesystem())
	return one.Device != 0 && one.Device == other.Device && a.Resource() == b.Resource()
}
