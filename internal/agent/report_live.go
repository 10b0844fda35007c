package agent

import (
	"context"
	"slices"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/inspect"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/stats"
)

const (
	// liveDiskAge is how old a disk's figures get for a caller that keeps asking.
	liveDiskAge = 30 * time.Second
	// livePatience is how long such a caller waits for a figure.
	livePatience = 300 * time.Millisecond
)

// measuredLive is measured for a caller that keeps asking. It also returns the signal to rank
// for: the one wanted if there is such, else the nearest. Only a disk's makes it walk the pods.
func (a *agent) measuredLive(ctx context.Context, wanted eviction.Signal) (stats.Summary, []runtime.Entry, eviction.Signal) {
	ctx, cancel := context.WithTimeout(ctx, livePatience)
	defer cancel()
	oldest := stats.Now().Add(-reportAge)
	a.readAfresh(ctx, eviction.MemoryAvailable)
	summary := a.provider.Summary()
	if !slices.Contains(eviction.Signals(&summary), wanted) {
		wanted = eviction.MemoryAvailable
		if signals := byNearness(inspect.Status{Signals: signalsOf(&summary, a.view.Load())}.Folded()); len(signals) > 0 {
			wanted = signals[0].Signal
		}
	}
	onDisk := wanted.Filesystem() != ""
	a.provider.MeasureCgroups(reportAge)
	if onDisk {
		a.provider.MeasureDisk("", liveDiskAge)
	}
	for {
		summary = a.provider.Summary()
		answered := true
		for _, usage := range summary.Pods {
			answered = answered && usage.Memory.Time >= oldest && (!onDisk || usage.Disk.Time != 0)
		}
		if answered || ctx.Err() != nil {
			return summary, a.roster.List(), wanted
		}
		time.Sleep(livePatience / 30)
	}
}
