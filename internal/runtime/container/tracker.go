package container

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/wait"
)

const (
	// callTimeout is the deadline of a call to the daemon, beside any grace.
	callTimeout = 10 * time.Second
	// resyncInterval is how soon a change is noticed if its event is lost.
	resyncInterval = 10 * time.Second
	// retryInterval is the pause after a failure, and listInterval the least between two lists.
	retryInterval = 500 * time.Millisecond
	listInterval  = 20 * time.Millisecond
)

// Tracker is the [runtime.Runtime] of a daemon, and keeps that daemon's pods in the store. While the daemon does not
// answer they stay as they were last seen, and can still be evicted. It is safe for concurrent use.
type Tracker struct {
	env    runtime.Env
	daemon Daemon
	due    wait.Signal

	mu sync.Mutex
	// held is keyed by UID.
	held              map[string]*heldPod
	ended             endedRuns
	layout            runtime.Layout
	warnings          []string
	listErr, watchErr error
}

// NewTracker returns a tracker that knows of no pod until it runs.
func NewTracker(env runtime.Env, daemon Daemon) *Tracker {
	return &Tracker{env: env, daemon: daemon, due: wait.NewSignal(), held: map[string]*heldPod{}, ended: endedRuns{}, listErr: runtime.ErrNotSynced}
}

// Run implements [runtime.Runtime].
func (t *Tracker) Run(ctx context.Context) {
	var watching sync.WaitGroup
	watching.Go(func() { t.watch(ctx) })
	for ctx.Err() == nil {
		pause := resyncInterval
		if !t.list(ctx) {
			pause = retryInterval
		}
		wait.Sleep(ctx, listInterval)
		_ = t.due.Wait(ctx, pause)
	}
	watching.Wait()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.hold(nil) // This closes the pods' cgroups.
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
		wait.Sleep(ctx, retryInterval)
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

// Stop implements [runtime.Runtime].
func (t *Tracker) Stop(ctx context.Context, victim runtime.Victim) error {
	t.noteEvicted(victim)
	if victim.Stopped {
		t.releaseIfEnded(victim.Pod.UID)
	}
	calling, cancel := context.WithTimeout(ctx, victim.Grace+callTimeout)
	defer cancel()
	err := t.daemon.Stop(calling, victim)
	if entry, listed := t.env.Pods.Get(victim.Pod.UID); listed && err != nil && ctx.Err() == nil && victim.Grace > 0 {
		// The pod still gets its warning if the daemon is down.
		err = errors.Join(err, entry.Target.Cgroups.Signal(unix.SIGTERM))
	}
	return err
}

// Remove implements [runtime.Runtime]. A pod that is not disposable stays, stopped.
func (t *Tracker) Remove(ctx context.Context, victim runtime.Victim) error {
	t.releaseIfEnded(victim.Pod.UID)
	defer t.Resync()
	if !victim.Disposable {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 6*callTimeout)
	defer cancel()
	return t.daemon.Remove(ctx, victim)
}

func (t *Tracker) releaseIfEnded(uid string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.releaseEnded(uid)
}
