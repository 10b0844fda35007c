package writes

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/internal/sys/dirtree"
)

// writeInFlight allows for a write that shows in a file's size before its process's count has it.
const writeInFlight = 2 << 20

// mute reads the writer's count before the file's size, and a check reads it after, so no delay can count against it.
func (w *Watcher) mute(f *file, fd int, now time.Time) {
	var stat unix.Stat_t
	f.mutedPID = f.claims[0].writer.PID
	written, calls := writeCounts(f.mutedPID)
	f.muted = unix.Fstat(fd, &stat) == nil && w.group.mute(fd) == nil
	f.neverMuted, f.unwritten = !f.muted, min(stat.Blocks*dirtree.BlockSize, stat.Size)-written
	f.mutedAt, f.calls = now, calls
}

// checkMuted leaves a file muted if its writer lives, and can have filled it this far. If it cannot have, another
// has joined it, and it loses its claim.
func (w *Watcher) checkMuted(f *file, filled int64, now time.Time) {
	var written, calls int64
	if len(f.claims) == 1 {
		// The claim may have passed to another process of its cgroup, whose counts cannot be compared.
		written, calls = writeCounts(f.mutedPID)
	}
	if written != 0 && filled-written > f.unwritten+writeInFlight {
		f.claims, f.neverMuted = nil, true
	}
	if written == 0 || f.neverMuted {
		w.unmutedAt = time.Time{}
	} else if elapsed := max(now.Sub(f.mutedAt), busyPause); !f.unmuting && float64(calls-f.calls) >= busyWriter*elapsed.Seconds() {
		w.rest.wanted = true
	}
}
