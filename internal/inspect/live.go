package inspect

import (
	"context"
	"slices"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/wait"
	"github.com/evictd/evictd/stats"
)

const (
	// liveDiskAge is how old a disk's figures get for a caller that keeps asking.
	liveDiskAge = 30 * time.Second
	// liveTimeout is how long such a caller waits for a figure.
	liveTimeout = 300 * time.Millisecond
)

// measuredLive is measured for a caller that keeps asking. It also returns the signal to rank
// for: the one wanted if there is such, else the nearest. Only a disk's makes it walk the pods.
func (n *Inspector) measuredLive(ctx context.Context, wanted eviction.Signal) (stats.Summary, []runtime.Entry, eviction.Signal) {
	ctx, cancel := context.WithTimeout(ctx, liveTimeout)
	defer cancel()
	oldest := stats.Now().Add(-reportAge)
	n.Controller.Monitor.Fresh(ctx, eviction.MemoryAvailable)
	summary := n.Controller.Monitor.Summary()
	if !slices.Contains(eviction.Signals(&summary), wanted) {
		wanted = eviction.MemoryAvailable
		if signals := byNearness(Status{Signals: signalsOf(&summary, n.Controller.Snapshot())}.Folded()); len(signals) > 0 {
			wanted = signals[0].Signal
		}
	}
	onDisk := wanted.Filesystem() != ""
	n.Controller.Monitor.MeasureCgroups(reportAge)
	if onDisk {
		n.Controller.Monitor.MeasureDisk("", liveDiskAge)
	}
	_ = wait.Poll(ctx, liveTimeout/30, func() bool {
		summary = n.Controller.Monitor.Summary()
		answered := true
		for _, usage := range summary.Pods {
			answered = answered && usage.Memory.Time >= oldest && (!onDisk || usage.Disk.Time != 0)
		}
		return answered
	})
	return summary, n.Controller.Pods.List(), wanted
}
