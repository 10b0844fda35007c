package eviction

import (
	"math"
	"time"

	"github.com/evictd/evictd/stats"
)

const (
	// readingLifetime is the age past which a node reading is no longer known.
	readingLifetime = 5 * time.Second
	// horizon is how far ahead, in seconds, decline and growth are counted.
	horizon = 10
)

// Reading returns the signal's reading in the summary. One that is too old to
// go by comes back as unknown.
func (s Signal) Reading(summary *stats.Summary, now stats.Instant) stats.Reading {
	reading := s.latest(summary)
	if now.Sub(reading.Time) > readingLifetime {
		return stats.Reading{Absent: reading.Absent}
	}
	return reading
}

func (s Signal) latest(summary *stats.Summary) stats.Reading {
	switch s {
	case MemoryAvailable:
		return summary.Memory
	case AllocatableMemoryAvailable:
		return summary.Allocatable
	case MemoryStall:
		return summary.Stall
	case PIDAvailable:
		return summary.PIDs
	default:
		filesystem, watched := summary.Filesystem(s.Filesystem())
		switch {
		case !watched:
			return stats.Reading{Absent: true}
		case s.Resource() == Inodes:
			return filesystem.Inodes
		default:
			return filesystem.Bytes
		}
	}
}

func (s Signal) pool(summary *stats.Summary) pool {
	filesystem, _ := summary.Filesystem(s.Filesystem())
	return pool{Resource: s.Resource(), Device: filesystem.Device}
}

// usage measures a pod as the signal is measured.
func (w *watch) usage(of stats.Pod) (usage stats.Usage, byKind map[string]int64) {
	switch {
	case w.Threshold.Signal == MemoryStall:
		return of.Footprint, nil
	case w.Threshold.Signal == AllocatableMemoryAvailable && of.OutsideAllocatable:
		return stats.Usage{Time: of.Memory.Time, Growth: stats.Trend{Known: true}}, nil
	case w.pool.Resource == Memory:
		return of.Memory, nil
	case w.pool.Resource == PIDs:
		return of.Tasks, nil
	case w.pool.Resource == Inodes:
		return of.Disk.On(w.pool.Device).Inodes, nil
	default:
		onDevice := of.Disk.On(w.pool.Device)
		return onDevice.Bytes, onDevice.BytesByKind
	}
}

// noise is the rate per second below which a change is not a trend.
func (r Resource) noise() int64 {
	switch r {
	case Inodes:
		return 10
	case PIDs:
		return 2
	default:
		return 1 << 20
	}
}

// rate picks a window from a trend. Node and pods must be read over the same
// one, or the pods' growth would not add up to the node's decline.
func (w *watch) rate(trend stats.Trend) int64 {
	if w.reading.Decline.Recent >= w.pool.Resource.noise() {
		return max(trend.Recent, 0)
	}
	return max(trend.Sustained, 0)
}

// sum adds amounts that are not negative, stopping at the largest int64.
func sum(a, b int64) int64 { return a + min(b, math.MaxInt64-a) }

// ahead is what a rate comes to over the horizon.
func ahead(rate int64) int64 { return min(rate, math.MaxInt64/horizon) * horizon }

// timeToUse is how long an amount lasts at a rate, up to an hour.
func timeToUse(amount, rate int64) time.Duration {
	if rate <= 0 || amount/rate >= 3600 {
		return time.Hour
	}
	if rate > 1<<40 {
		amount, rate = amount>>20, rate>>20
	}
	return time.Duration(amount*1000/rate) * time.Millisecond
}
