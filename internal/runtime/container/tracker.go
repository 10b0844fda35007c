package container

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/evictd/evictd/cgroups"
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

var errNoAnswerYet = errors.New("it has not answered yet")

// Config is what a tracker works with.
type Config struct {
	// Runtime is the name that the pods carry.
	Runtime   string
	Daemon    Daemon
	Hierarchy cgroups.Hierarchy
	Pods      *runtime.Store
	// Disposable returns the patterns that are in effect.
	Disposable func() Patterns
	// Moved is called after the first list, and when the layout has changed.
	Moved func()
}

// Tracker keeps one daemon's pods in the store. While the daemon does not answer they
// stay as they were last seen, and can still be evicted. It is safe for concurrent use.
type Tracker struct {
	config Config
	due    chan struct{}

	mu sync.Mutex
	// held and victims are keyed by UID.
	held              map[string]*heldPod
	victims           map[string]*victim
	layout            runtime.Layout
	warnings          []string
	listErr, watchErr error
}

// NewTracker returns a tracker that knows of no pod until it runs.
func NewTracker(config Config) *Tracker {
	return &Tracker{
		config: config, due: make(chan struct{}, 1), held: map[string]*heldPod{}, victims: map[string]*victim{}, listErr: errNoAnswerYet,
	}
}

// Run follows the daemon until the context ends, and then lets go of the pods.
func (t *Tracker) Run(ctx context.Context) {
	var lanes sync.WaitGroup
	lanes.Go(func() { t.watch(ctx) })
	for ctx.Err() == nil {
		pause := resyncPeriod
		if !t.list(ctx) || t.followUp(ctx, &lanes) {
			pause = retryPeriod
		}
		wait.Sleep(ctx, listPause)
		select {
		case <-ctx.Done():
		case <-t.due:
		case <-time.After(pause):
		}
	}
	lanes.Wait()
	t.mu.Lock()
	defer t.mu.Unlock()
	for uid := range t.held {
		t.release(uid)
	}
}

// Resync asks for a list soon.
func (t *Tracker) Resync() {
	select {
	case t.due <- struct{}{}:
	default:
	}
}

func (t *Tracker) watch(ctx context.Context) {
	note := func(err error) {
		t.mu.Lock()
		t.watchErr = err
		t.mu.Unlock()
		t.Resync()
	}
	for ctx.Err() == nil {
		if err := t.config.Daemon.Watch(ctx, func() { note(nil) }); err != nil && ctx.Err() == nil {
			note(fmt.Errorf("follow events: %w", err))
		}
		wait.Sleep(ctx, retryPeriod)
	}
}

// list reports whether the daemon answered.
func (t *Tracker) list(ctx context.Context) bool {
	calling, cancel := context.WithTimeout(ctx, callTimeout)
	listing, err := t.config.Daemon.List(calling)
	cancel()
	if ctx.Err() != nil {
		return false
	}

	t.mu.Lock()
	moved := errors.Is(t.listErr, errNoAnswerYet)
	if t.listErr = err; err != nil {
		t.releaseEnded()
	} else {
		t.hold(listing.Pods)
		t.warnings = listing.Warnings
		moved, t.layout = moved || t.layout != listing.Layout, listing.Layout
	}
	t.mu.Unlock()
	if moved {
		t.config.Moved()
	}
	return err == nil
}

// Layout returns where the daemon last said that it keeps things.
func (t *Tracker) Layout() runtime.Layout {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.layout
}

// Answered reports whether the daemon has been asked for its pods, with any result.
func (t *Tracker) Answered() bool { return !errors.Is(t.Check(), errNoAnswerYet) }

// Check says what is wrong with the connection to the daemon, if anything.
func (t *Tracker) Check() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.listErr != nil {
		return t.listErr
	}
	return t.watchErr
}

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
