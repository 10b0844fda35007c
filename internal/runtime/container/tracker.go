package container

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/wait"
)

const (
	// callTimeout is the deadline of a call to the daemon, beside any grace.
	callTimeout = 10 * time.Second
	// resyncPeriod is how soon a change is noticed if its event is lost.
	resyncPeriod = 10 * time.Second
	// retryPeriod is the pause after a failure, and listPause the least between two lists.
	retryPeriod = 500 * time.Millisecond
	listPause   = 20 * time.Millisecond
)

// Tracker is the [runtime.Runtime] of a daemon, and keeps that daemon's pods in the store. While the daemon does not answer they
// stay as they were last seen, and can still be evicted. It is safe for concurrent use.
type Tracker struct {
	env    runtime.Env
	daemon Daemon
	due    wait.Signal

	mu sync.Mutex
	// held is keyed by UID.
	held              map[string]*heldPod
	layout            runtime.Layout
	warnings          []string
	listErr, watchErr error
}

// NewTracker returns a tracker that knows of no pod until it runs.
func NewTracker(env runtime.Env, daemon Daemon) *Tracker {
	return &Tracker{env: env, daemon: daemon, due: wait.NewSignal(), held: map[string]*heldPod{}, listErr: runtime.ErrNotSynced}
}

// DisposableIn returns a function that gives the patterns in effect.
func DisposableIn(env runtime.Env) func() Patterns {
	return func() Patterns { return env.Settings().Disposable }
}

// Run implements [runtime.Runtime].
func (t *Tracker) Run(ctx context.Context) {
	var watching sync.WaitGroup
	watching.Go(func() { t.watch(ctx) })
	for ctx.Err() == nil {
		pause := resyncPeriod
		if !t.list(ctx) {
			pause = retryPeriod
		}
		wait.Sleep(ctx, listPause)
		_ = t.due.Wait(ctx, pause)
	}
	watching.Wait()
	t.mu.Lock()
	defer t.mu.Unlock()
	for uid := range t.held {
		t.release(uid)
	}
}

// Resync implements [runtime.Runtime].
func (t *Tracker) Resync() { t.due.Send() }

func (t *Tracker) watch(ctx context.Context) {
	note := func(err error) {
		t.mu.Lock()
		t.watchErr = err
		t.mu.Unlock()
		t.Resync()
	}
	for ctx.Err() == nil {
		if err := t.daemon.Watch(ctx, func() { note(nil) }); err != nil && ctx.Err() == nil {
			note(fmt.Errorf("follow events: %w", err))
		}
		wait.Sleep(ctx, retryPeriod)
	}
}

// list reports whether the daemon answered.
func (t *Tracker) list(ctx context.Context) bool {
	calling, cancel := context.WithTimeout(ctx, callTimeout)
	listing, err := t.daemon.List(calling)
	cancel()
	if ctx.Err() != nil {
		return false
	}

	t.mu.Lock()
	moved := errors.Is(t.listErr, runtime.ErrNotSynced)
	if t.listErr = err; err != nil {
		for uid := range t.held {
			t.releaseEnded(uid)
		}
	} else {
		t.hold(listing.Pods)
		t.warnings = listing.Warnings
		moved, t.layout = moved || t.layout != listing.Layout, listing.Layout
	}
	t.mu.Unlock()
	if moved {
		t.env.Monitor.Relayout()
	}
	return err == nil
}

// Status implements [runtime.Runtime].
func (t *Tracker) Status() runtime.Status {
	t.mu.Lock()
	defer t.mu.Unlock()
	err := cmp.Or(t.listErr, t.watchErr)
	return runtime.Status{Err: err, Pending: errors.Is(err, runtime.ErrNotSynced), Stale: err != nil, Layout: t.layout}
}

// Check says what is wrong with the connection to the daemon, if anything.
func (t *Tracker) Check() error { return t.Status().Err }

// Warnings names the pods that cannot be evicted because of their labels or cgroups.
func (t *Tracker) Warnings() (warnings []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, p := range t.held {
		if p.fault != nil {
			warnings = append(warnings, fmt.Sprintf("%s will not be evicted: %v", p.entry.Pod.Ref, p.fault))
		}
	}
	warnings = append(warnings, t.warnings...)
	slices.Sort(warnings)
	return warnings
}
