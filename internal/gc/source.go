package gc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/evictd/evictd/internal/sys/wait"
)

const (
	// hungBackoff is how long a daemon that ran into a deadline is left alone.
	hungBackoff = 30 * time.Second
	// A failed removal or confirmation is tried again with a backoff between these.
	firstRetry, longestRetry = 10 * time.Second, 30 * time.Minute
	// preemptedInterval is how often other sweeps check whether pressure has finished with a store.
	preemptedInterval = 100 * time.Millisecond
	// maxWarnings bounds the failed removals that are shown for one store.
	maxWarnings = 5
)

var (
	errPreempted = errors.New("pressure came first")
	errHung      = errors.New("it did not answer in time")
)

// Source is a store, and how it is to be collected.
type Source struct {
	Name  string
	Store Store
	// PressureOnly leaves periodic collection to another source, or to a kubelet.
	PressureOnly bool
	// KubeletPolicy, if set, replaces the collector's for a store that is known to be a kubelet's.
	KubeletPolicy func() Policy
	// Check fails while the daemon is down or hung. It must not wait.
	Check func() error
}

// source lets one sweep at a time work on a store, and remembers how the store answered.
type source struct {
	Source
	wake wait.Signal
	// lock is held for a whole sweep. It guards listDuration, which is how long the last
	// inventory took or was waited for.
	lock         *semaphore.Weighted
	listDuration time.Duration

	mu sync.Mutex
	// preemptors counts the sweeps under pressure that hold or want the lock. cancel ends any other sweep.
	preemptors int
	cancel     context.CancelCauseFunc
	hungAt     time.Time
	// err is the daemon's last failure, and measureErr that of reading its disk.
	err, measureErr error
	// imageDevice is zero until it has been measured.
	imageDevice uint64
	// removable is the listed size of the images that would go before any pod.
	removable int64
	// futile has what the last sweep for the marks, and the last under pressure, left as of no help.
	futile [manual]futility
	// items is keyed by Item.key.
	items map[string]*itemState
}

// itemState is what is remembered of a container or image. The source's mu guards warning,
// and its lock the rest.
type itemState struct {
	// warning describes the last removal, if it failed.
	warning        string
	removal        retry
	confirmation   confirmation
	dryRunRecorded bool
}

// retry spaces out the attempts at something that fails.
type retry struct {
	lastAttempt time.Time
	delay       time.Duration
	backoff     func() time.Duration
}

func (r *retry) noteAttempt() {
	if r.backoff == nil {
		r.backoff = wait.Backoff(firstRetry, longestRetry)
	}
	r.lastAttempt, r.delay = time.Now(), r.backoff()
}

// due reports whether the delay is over, or an operator has asked since the last attempt.
func (r *retry) due(requested time.Time) bool {
	return time.Since(r.lastAttempt) >= r.delay || r.lastAttempt.Before(requested)
}

// settingsOf returns those in effect for one store.
func (c *Collector) settingsOf(s *source) Settings {
	settings := c.Settings()
	if s.KubeletPolicy != nil {
		settings.Policy = s.KubeletPolicy()
	}
	return settings
}

func (s *source) usable() bool {
	s.mu.Lock()
	hung := time.Since(s.hungAt) < hungBackoff
	s.mu.Unlock()
	return !hung && s.Check() == nil
}

// acquire waits for the lock. The context that it returns ends when pressure wants the store.
func (s *source) acquire(ctx context.Context) (_ context.Context, release func(), err error) {
	for s.lock.Acquire(ctx, 1) == nil {
		s.mu.Lock()
		if s.preemptors == 0 {
			ctx, cancel := context.WithCancelCause(ctx)
			s.cancel = cancel
			s.mu.Unlock()
			return ctx, func() { cancel(nil); s.lock.Release(1) }, nil
		}
		s.mu.Unlock()
		s.lock.Release(1)
		wait.Sleep(ctx, preemptedInterval)
	}
	return nil, nil, ctx.Err()
}

// preempt cancels the sweep that holds the lock, and takes it once any removal under way is over.
func (s *source) preempt(ctx context.Context) (release func(), ok bool) {
	count := func(change int) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.preemptors += change; s.cancel != nil {
			s.cancel(errPreempted)
		}
	}
	count(1)
	err := call(ctx, preemptTimeout, func(ctx context.Context) error { return s.lock.Acquire(ctx, 1) })
	if err == nil {
		return func() { count(-1); s.lock.Release(1) }, true
	}
	if count(-1); ctx.Err() == nil {
		s.noteFailure(errHung)
	}
	return nil, false
}

// noteFailure takes nil for a success, and reports whether a failure is the first in a row.
func (s *source) noteFailure(err error) (first bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	first, s.err = err != nil && s.err == nil, err
	if errors.Is(err, errHung) {
		s.hungAt = time.Now()
	} else if err == nil {
		s.hungAt = time.Time{}
	}
	return first
}

func (s *source) stateOf(item Item) *itemState {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.items[item.key()] = cmp.Or(s.items[item.key()], &itemState{})
	return s.items[item.key()]
}

// forget drops what is remembered of the items that have gone.
func (s *source) forget(gone func(key string) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.items, func(key string, _ *itemState) bool { return gone(key) })
}

func (s *source) warnings() (warnings []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, state := range s.items {
		if state.warning != "" {
			warnings = append(warnings, state.warning)
		}
	}
	slices.Sort(warnings)
	warnings = warnings[:min(len(warnings), maxWarnings)]
	if futile := cmp.Or(s.futile[underPressure], s.futile[periodic]); futile.images > 0 {
		warnings = append(warnings, futile.describe(s.Name))
	}
	if err := cmp.Or(s.err, s.measureErr); err != nil {
		warnings = append(warnings, fmt.Sprintf("cannot collect the garbage of %s: %.300s", s.Name, err))
	}
	return warnings
}
