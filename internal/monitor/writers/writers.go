// Package writers watches the filesystems that are heading for a threshold, and says which pod, service or
// command is writing to them.
package writers

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evictd/evictd/internal/monitor/features"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/writes"
	"github.com/evictd/evictd/stats"
)

const (
	// linger is how long a watch outlasts the last request for it, so that growth in steps adds up.
	linger = 20 * time.Second
	// retryPause follows a watch that could not start, and remountPause one whose mount has gone.
	retryPause   = 2 * time.Second
	remountPause = 200 * time.Millisecond
	// withoutWatch is what an operator loses.
	withoutWatch = "what pods write outside their own directories is charged to nobody"
)

// Writers is safe for concurrent use, and never waits for a disk but in Elsewhere.
type Writers struct {
	pods        *runtime.Store
	log         *slog.Logger
	addingHomes atomic.Bool

	mu sync.Mutex
	// able is false until the probe has finished, and if no filesystem can be watched.
	able    bool
	watches map[uint64]*watch
	// warnings has the last for each mount point.
	warnings map[string]string
	indexed  podIndex
}

type watch struct {
	// Watcher is nil while it starts, and if that has failed.
	*writes.Watcher
	since  stats.Instant
	failed bool
	end    *time.Timer
}

// New returns writers that watch nothing yet.
func New(pods *runtime.Store, probe *features.Probe, log *slog.Logger) *Writers {
	w := &Writers{pods: pods, log: log, watches: map[uint64]*watch{}, warnings: map[string]string{}}
	probe.BeforeWatching(func(err error) {
		if err == nil {
			err = writes.Probe()
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.able = err == nil; !w.able {
			w.warn("", fmt.Sprintf("writes cannot be watched, so %s: %v", withoutWatch, err))
		}
	})
	return w
}

// Watch starts or prolongs the watch of a filesystem.
func (w *Writers) Watch(filesystem stats.Filesystem) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if running := w.watches[filesystem.Device]; running != nil {
		switch {
		case running.Watcher != nil && running.Detached():
			// The next reading says what is there now.
			running.Close()
			running.Watcher, running.failed = nil, true
			running.end.Reset(remountPause)
			return
		case running.failed: // It is tried again when it ends.
			return
		default:
			running.end.Reset(linger)
			return
		}
	}
	if w.able {
		next := &watch{since: stats.Now()}
		next.end = time.AfterFunc(linger, func() { w.end(filesystem.Device, next) })
		w.watches[filesystem.Device] = next
		go w.start(filesystem, next)
	}
}

func (w *Writers) start(filesystem stats.Filesystem, of *watch) {
	watcher, err := writes.Start(filesystem.Device)
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case err != nil:
		of.failed = true
		of.end.Reset(retryPause)
		w.warn(filesystem.Mount, fmt.Sprintf("writes to %s cannot be watched, so %s: %v", filesystem.Mount, withoutWatch, err))
		return
	case watcher.ForksErr() != nil:
		w.warn(filesystem.Mount, fmt.Sprintf("a process that writes to %s and ends at once cannot be named: %v", filesystem.Mount, watcher.ForksErr()))
	default:
		delete(w.warnings, filesystem.Mount)
	}
	if of.Watcher = watcher; w.watches[filesystem.Device] != of {
		watcher.Close()
	} else {
		go w.addHomes(watcher, filesystem.Device)
	}
}

func (w *Writers) warn(mount, warning string) {
	if w.warnings[mount] != warning {
		w.warnings[mount] = warning
		w.log.Warn("some writers will not be seen", "why", warning)
	}
}

func (w *Writers) end(device uint64, of *watch) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.watches[device] != of {
		return
	}
	if delete(w.watches, device); of.Watcher != nil {
		of.Close()
	}
}

// Close ends every watch.
func (w *Writers) Close() {
	w.mu.Lock()
	watches := maps.Clone(w.watches)
	w.mu.Unlock()
	for device, running := range watches {
		running.end.Stop()
		w.end(device, running)
	}
}

// Watching counts the filesystems that are being watched.
func (w *Writers) Watching() int { return len(w.watchers()) }

// Warnings says what cannot be seen, and why.
func (w *Writers) Warnings() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Sorted(maps.Values(w.warnings))
}

func (w *Writers) watchers() (watchers map[uint64]watch) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for device, running := range w.watches {
		if running.Watcher != nil {
			if watchers == nil {
				watchers = map[uint64]watch{}
			}
			watchers[device] = *running
		}
	}
	return watchers
}
