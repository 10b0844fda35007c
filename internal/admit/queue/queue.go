// Package queue holds the jobs of "evictd run --wait" until they fit, and pauses running ones that
// outgrow the node. It measures and acts; package plan decides.
package queue

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/admit/queue/plan"
	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/events"
	"github.com/evictd/evictd/internal/evictor"
	"github.com/evictd/evictd/internal/monitor"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/wait"
	"github.com/evictd/evictd/stats"
)

const (
	// The pause between two looks is the free memory divided by fastestGrowth, in bytes a second.
	fastestGrowth = 4 << 30
	shortestLook  = 10 * time.Millisecond
	// peakLook is the longest pause while a job's peak is being taken, and idleLook otherwise.
	peakLook = 200 * time.Millisecond
	idleLook = time.Second
	// lookPerPod keeps the reading of many cgroups to a share of a processor.
	lookPerPod = 500 * time.Microsecond
)

// Config is what a queue works with.
type Config struct {
	Settings func() *config.Settings
	Pods     *runtime.Store
	Monitor  *monitor.Monitor
	Evictor  *evictor.Evictor
	// RunDir has the jobs, and StateDir the peaks of earlier ones.
	RunDir, StateDir string
	Publish          func(events.Event)
	Log              *slog.Logger
}

// Queue is safe for concurrent use.
type Queue struct {
	Config
	// Due asks for a look, as when the pods have changed.
	Due wait.Signal

	peaks *peaks
	// thresholds is nil before the first Step.
	thresholds atomic.Pointer[[]eviction.ThresholdStatus]
	// workers reclaim and evict.
	workers sync.WaitGroup

	mu sync.Mutex
	// tickets are in the order of the queue, and members are keyed by UID.
	tickets  []*ticket
	members  map[string]*member
	revision uint64
	node     plan.Node
	summary  stats.Summary
	pacer    plan.Pacer
	// looked is closed after each look, and replaced.
	looked chan struct{}
	// dirty means that the file lacks a change.
	dirty, saveFailed bool
}

// Open returns a queue with the jobs of an earlier agent.
func Open(config Config) *Queue {
	q := &Queue{
		Config: config, Due: wait.NewSignal(), peaks: openPeaks(filepath.Join(config.StateDir, "peaks.json"), config.Log),
		members: map[string]*member{}, looked: make(chan struct{}),
	}
	q.restore()
	return q
}

// Observe takes the thresholds of each decision. It never blocks.
func (q *Queue) Observe(thresholds []eviction.ThresholdStatus) {
	if q.thresholds.Swap(&thresholds) == nil {
		q.Due.Send()
	}
}

// Run looks after the jobs until the context ends. With none, it sleeps until Due. Whoever owns the
// evictor thaws what is paused then.
func (q *Queue) Run(ctx context.Context) {
	defer q.workers.Wait()
	q.workers.Go(func() { q.peaks.run(ctx) })
	q.Due.Serve(ctx, func() {
		for {
			if pause := q.look(ctx); pause == 0 || q.Due.Wait(ctx, pause) != nil {
				return
			}
		}
	})
}

// look returns the pause until the next, which is zero if there is nothing to look after.
func (q *Queue) look(ctx context.Context) time.Duration {
	thresholds := q.thresholds.Load()
	if thresholds == nil {
		return 0
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	defer q.save()
	q.syncMembers()
	q.dropAbandoned(stats.Now())
	watched := q.watched()
	if len(watched)+len(q.tickets) == 0 {
		return 0
	}

	q.Monitor.Update(&q.summary)
	q.node = plan.NodeOf(&q.summary, *thresholds, stats.Now())
	pods, longest := q.withoutParents(q.sample(watched)), idleLook
	maxPause := q.Settings().MaxPause
	if q.Settings().DryRun {
		maxPause = 0
	}
	for _, action := range q.pacer.Step(q.node, pods, maxPause) {
		q.apply(ctx, action, maxPause)
	}
	for _, m := range watched {
		q.keepPaused(m)
		q.enforceAllowance(ctx, m)
		if m.Role != "" {
			longest = peakLook
		}
	}
	q.judgeTickets(pods)
	close(q.looked)
	q.looked = make(chan struct{})

	if len(watched) == 0 || !q.node.Memory.Known {
		return peakLook
	}
	pause := time.Duration(float64(q.node.Memory.Free) / fastestGrowth * float64(time.Second))
	return max(min(pause, longest), shortestLook, time.Duration(max(len(pods), len(watched)))*lookPerPod)
}
