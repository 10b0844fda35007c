package stats

import (
	"os"
	"path/filepath"
	"strconv"

	"github.com/evictd/evictd/internal/sys/kernelfile"
)

// bytesWritten returns what a pod's processes, and the children that they have reaped, have written to any disk.
// A clone adds nothing to it; see write_bytes in proc_pid_io(5). It is known only while the pod's ancestor lives.
func bytesWritten(proc string, target Target) (total int64, known bool) {
	if target.Ancestor == 0 {
		return 0, false
	}
	processes, _ := target.Cgroups.Processes()
	for _, pid := range processes {
		counters, _ := os.ReadFile(filepath.Join(proc, strconv.Itoa(pid), "io")) // A process can end at any time.
		written, found := kernelfile.Field(counters, "write_bytes")
		total, known = total+written, known || found && pid == target.Ancestor
	}
	return total, known
}

// sharing is how a pod's bytes on a device were split at its last measurement.
type sharing struct{ own, shared, borrowed int64 }

// recordBytes leaves what the pod has borrowed out of its growth. Bytes of its own that have become shared, as by a
// snapshot, were not borrowed: its growth would seem to be undone.
func (d *deviceSeries) recordBytes(at Instant, found *tally) Usage {
	last, shared := d.sharing, min(found.borrowed, found.kept.Bytes, found.all.Bytes)
	own := found.all.Bytes - shared
	borrowed := min(last.borrowed+max(shared-last.shared-max(last.own-own, 0), 0), shared)
	d.sharing = sharing{own, shared, borrowed}
	usage := recordUsage(&d.bytes, at, found.all.Bytes-borrowed, found.kept.Bytes-borrowed)
	usage.Amount, usage.Kept, usage.Borrowed = usage.Amount+borrowed, usage.Kept+borrowed, borrowed
	return usage
}
