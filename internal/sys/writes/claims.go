package writes

import (
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/evictd/evictd/internal/sys/kernelfile"
	"github.com/evictd/evictd/internal/sys/process"
)

const (
	// claimAge is how long after its last write a process counts among a file's writers.
	claimAge = time.Second
	// hotRounds is in how many rounds running a file must be written before it is muted, unless it gains hotGrowth in one.
	hotRounds = 2
	hotGrowth = 256 << 10
)

// activity is what is going on with a file.
type activity struct {
	// claims has one for each cgroup that has written lately, the latest last.
	claims []claim
	// due means that it is to be sized in this round, and polled that it is in every round.
	due, created, closed, polled bool
	// missedEvents means that anybody may have written it since it was last sized.
	missedEvents bool
	mappedAt     time.Time
	// unmuting marks the round that ends a muted period. When that began, at mutedAt, its writer mutedPID had made so
	// many calls, and unwritten was the file's size less the writer's count of bytes.
	muted, unmuting, neverMuted bool
	mutedAt                     time.Time
	mutedPID                    int
	calls, unwritten            int64
	// rounds counts those running in which it was sized, the last at sizedAt.
	rounds  int
	sizedAt time.Time
	// shared is what was another file's too, when the file had lookedAt bytes.
	shared, lookedAt int64
}

type claim struct {
	writer process.Identity
	at     time.Time
	// written is the process's count of bytes at the last round, or zero if that was not read.
	written int64
}

func (a *activity) claim(writer process.Identity, now time.Time) {
	next := claim{writer: writer, at: now}
	a.claims = slices.DeleteFunc(a.claims, func(c claim) bool {
		if c.writer.PID == writer.PID {
			next.written = c.written
		}
		return c.writer.Cgroup == writer.Cgroup || now.Sub(c.at) >= claimAge
	})
	a.claims = append(a.claims[max(len(a.claims)+1-maxShares, 0):], next)
}

// claimOnClose is for a writer through memory. Closing a file that another has written shows nothing.
func (a *activity) claimOnClose(writer process.Identity, now time.Time) {
	if len(a.claims) == 0 || len(a.claims) == 1 && a.claims[0].writer.Cgroup == writer.Cgroup {
		a.claim(writer, now)
	} else {
		a.claim(process.Identity{PID: writer.PID}, now)
	}
}

func (a *activity) renewClaim(now time.Time) {
	if len(a.claims) == 1 {
		a.claims[0].at = now
	}
}

// writerOf says who certainly wrote how much of a file's growth in this round.
func (a *activity) writerOf(growth int64, now time.Time) (writer process.Identity, bytes int64) {
	switch {
	case len(a.claims) == 0 || !a.claims[len(a.claims)-1].at.Equal(now):
		return writer, 0
	case len(a.claims) == 1 || growth < 0:
		return a.claims[len(a.claims)-1].writer, growth
	}
	// Events have no byte counts. The one that wrote most anywhere gets what the others cannot have written.
	var most, total int64
	for i := range a.claims {
		c := &a.claims[i]
		before := c.written
		if c.written, _ = writeCounts(c.writer.PID); before == 0 || c.written < before {
			if c.at.Equal(now) {
				total += growth
			}
		} else if total += c.written - before; c.written-before > most {
			writer, most = c.writer, c.written-before
		}
	}
	return writer, max(min(most, growth-(total-most)), 0)
}

// writeCounts returns all that a process has passed to write(2) and its like, and in how many calls; see proc_pid_io(5).
func writeCounts(pid int) (bytes, calls int64) {
	counters, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/io") // One that has ended has none.
	return kernelfile.Optional(counters, "wchar"), kernelfile.Optional(counters, "syscw")
}

// streak notes a round, and reports whether one writer keeps the file busy.
func (a *activity) streak(growth int64, now time.Time) bool {
	written := len(a.claims) == 1 && a.claims[0].at.Equal(now) && !a.closed
	if !written || now.Sub(a.sizedAt) > 4*idlePause {
		a.rounds = 0
	}
	if written && !a.sizedAt.Equal(now) {
		a.rounds++
	}
	a.sizedAt, a.closed = now, false
	return written && (a.rounds >= hotRounds || growth >= hotGrowth)
}
