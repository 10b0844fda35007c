// Package admit decides which new pods the node takes: by its pressure, a drain, limit ranges and quotas.
package admit

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/admit/queue"
	"github.com/evictd/evictd/internal/admit/quota"
	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/events"
	"github.com/evictd/evictd/internal/evictor"
	"github.com/evictd/evictd/internal/metrics"
	"github.com/evictd/evictd/internal/monitor"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/wait"
	"github.com/evictd/evictd/stats"
)

// Config is what an admitter works with.
type Config struct {
	Settings func() *config.Settings
	Pods     *runtime.Store
	Runtimes *runtime.Set
	Cordon   *Cordon
	Evictor  *evictor.Evictor
	Monitor  *monitor.Monitor
	// RunDir has the reservations and the queue, and StateDir the peaks of earlier jobs.
	RunDir, StateDir string
	// Wake asks the controller for a Step.
	Wake    wait.Signal
	Metrics *metrics.Metrics
	Publish func(events.Event)
	Log     *slog.Logger
}

// Admitter is safe for concurrent use.
type Admitter struct {
	Config
	// PodsChanged has the reservations of the pods that have started given up.
	PodsChanged wait.Signal
	// Queue has a Run of its own.
	Queue *queue.Queue

	book *quota.Book
	// startingCleanup keeps two clean-up jobs from being counted before either has started.
	startingCleanup sync.Mutex
	// observed is nil before the first Step.
	observed atomic.Pointer[observation]
}

type observation struct {
	conditions []eviction.Condition
	expires    stats.Instant
}

// New returns an admitter that has taken over the reservations of an earlier agent.
func New(config Config) *Admitter {
	a := &Admitter{Config: config, PodsChanged: wait.NewSignal()}
	a.book = quota.Open(quota.Config{File: filepath.Join(a.RunDir, "reservations.json"), Running: a.charged, Now: stats.Now, Log: a.Log})
	a.Queue = queue.Open(queue.Config{
		Settings: a.Settings, Pods: a.Pods, Monitor: a.Monitor, Evictor: a.Evictor, RunDir: a.RunDir, StateDir: a.StateDir, Publish: a.Publish, Log: a.Log,
	})
	a.Metrics.Rejections.WithLabelValues(reasonDrained)
	if order := a.Cordon.Order(); order != nil {
		a.Log.Warn(`the node is drained, and refuses new pods until "evictd undrain"`, "by", order.By, "since", order.Since)
	}
	return a
}

// Run keeps the reservations up to date until the context ends.
func (a *Admitter) Run(ctx context.Context) { a.PodsChanged.Serve(ctx, a.book.Settle) }

// Observe takes the node's conditions, which are unknown again once they expire.
func (a *Admitter) Observe(conditions []eviction.Condition, expires stats.Instant) {
	a.observed.Store(&observation{conditions, expires})
}
