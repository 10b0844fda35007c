// Package resident readies the process for a node that has no memory or PID left to give it.
package resident

import (
	"log/slog"
	"os"
	"runtime"
	"runtime/debug"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/internal/sys/threads"
)

const (
	// maxProcessors keeps the garbage collector of a large machine to a few threads.
	maxProcessors = 4
	// heapSlack, in percent, is half of Go's default, as the kernel cannot reclaim a locked heap.
	heapSlack = 50
	// spareThreads covers the processors, the walks and the kills at once.
	spareThreads = 24
)

// Harden readies the process for a node that has nothing left to give it. The clients are the packages,
// by the start of their paths, through which a daemon is told of an eviction. They stay in memory too: a thread that
// waits for a page holds up Go's collector, and so the whole process.
func Harden(log *slog.Logger, clients []string) {
	runtime.GOMAXPROCS(min(runtime.GOMAXPROCS(0), maxProcessors))
	debug.SetGCPercent(heapSlack)
	// Transparent huge pages would swell a locked heap, as one that is partly given back stays whole.
	_ = unix.Prctl(unix.PR_SET_THP_DISABLE, 1, 0, 0, 0) // It only saves memory.
	threads.Reserve(spareThreads)
	keepNeededPages(clients)
	// ONFAULT locks only what is used, which is a fraction of what is mapped.
	if err := unix.Mlockall(unix.MCL_CURRENT | unix.MCL_FUTURE | unix.MCL_ONFAULT); err != nil {
		log.Info("cannot lock the agent in memory, so thrashing may slow it", "error", err)
	}
	if err := os.WriteFile("/proc/self/oom_score_adj", []byte("-1000"), 0); err != nil {
		log.Info("cannot exempt the agent from the OOM killer", "error", err)
	}
}
