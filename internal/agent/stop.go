package agent

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/local"
	"github.com/evictd/evictd/internal/sys/logtail"
)

const (
	// A kill waits this long for the pod's manager while the pod is frozen, and
	// unfrozenNotice if it cannot be.
	frozenNotice   = 2 * time.Second
	unfrozenNotice = 200 * time.Millisecond
	// askTimeout is how long a manager has to allow an eviction. No answer is a refusal.
	askTimeout = 5 * time.Second
	// killTimeout is how long a pod is signalled. What is left then has SIGKILL pending.
	killTimeout   = time.Minute
	removeTimeout = 10 * time.Minute
)

// stop ends a victim, or gives it its grace to end, and then clears it away.
func (a *agent) stop(ctx context.Context, action eviction.Action) {
	uid := action.Pod.UID
	if action.Kind == eviction.Stop && !a.awaitWord(ctx, uid) {
		return
	}
	entry, listed, err := a.candidate(uid)
	if err == nil && entry.Recheck != nil {
		err = entry.Recheck()
	}
	// The files are held from now, since a daemon may remove them with the container.
	logs := logtail.Hold(entry.Logs)
	defer logs.Close()
	a.spareImages(entry)
	dismissal := a.dismissal(action)
	switch {
	case action.Ask && (err != nil || listed && !a.ask(ctx, entry, dismissal)):
		a.report(ctx, eviction.Refused, uid)
		return
	case action.Ask:
		a.confirm(uid)
		a.report(ctx, eviction.Accepted, uid)
		if listed {
			err = a.awaitEnd(ctx, entry, action.Grace)
		}
	case !listed || err != nil:
	case action.Grace > 0:
		err = a.askToEnd(ctx, entry, dismissal)
	default:
		err = a.kill(ctx, entry, dismissal)
	}
	a.thaw(action.Pod)
	a.makeRoom() // Only now, when the victim cannot take it.
	// A runtime closes the cgroup of a pod that it has seen end.
	if err != nil && !errors.Is(err, os.ErrClosed) {
		if ctx.Err() == nil && (action.Grace == 0 || !errors.Is(err, context.DeadlineExceeded)) {
			a.Log.Error("cannot stop a pod", "pod", action.Pod.String(), "error", err)
			a.report(ctx, eviction.StopFailed, uid)
		}
		return
	}
	a.report(ctx, eviction.Stopped, uid)
	a.ledger.attach(uid, logs.Tail())
	removing, cancel := context.WithTimeout(ctx, removeTimeout)
	defer cancel()
	// The runtime tries again after a failure.
	if listed {
		if err := entry.Manager.Remove(removing, uid); err != nil && entry.Pod.Runtime != local.Name && ctx.Err() == nil {
			a.Log.Warn("cannot clear away an evicted pod; trying on", "pod", action.Pod.String(), "error", err)
		}
	} else if a.local != nil { // It ended while no agent ran, and may have left its scratch space.
		_ = a.local.Remove(removing, uid)
	}
	a.report(ctx, eviction.Removed, uid)
}

// awaitWord waits until a victim is in the store or known to have ended, and reports whether
// it is. After a restart, its daemon may not have answered yet.
func (a *agent) awaitWord(ctx context.Context, uid string) bool {
	for {
		failing := a.followerFailing()
		if _, listed := a.roster.Get(uid); listed || !failing {
			return true
		}
		if _, underway := a.ledger.underwayFor(uid); !underway {
			return false
		}
		select {
		case <-ctx.Done():
			return false
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func (a *agent) dismissal(action eviction.Action) runtime.Dismissal {
	uid := action.Pod.UID
	record, _ := a.ledger.underwayFor(uid)
	return runtime.Dismissal{
		UID: uid, Grace: action.Grace, Signal: record.Signal, Message: record.Message,
		Note: func(sentence string) { a.ledger.amend(uid, sentence) },
	}
}

// ask reports whether the pod's manager allows its eviction, which has then begun.
func (a *agent) ask(ctx context.Context, entry runtime.Entry, dismissal runtime.Dismissal) bool {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	a.thaw(entry.Pod.Ref)
	err := entry.Manager.Dismiss(ctx, dismissal)
	if err != nil {
		a.metrics.Refusals.Inc()
		a.askers.refuse(dismissal.UID, err)
		a.Log.Info("an eviction was not allowed", "pod", entry.Pod.String(), "signal", dismissal.Signal, "error", err)
	}
	return err == nil
}

func (a *agent) awaitEnd(ctx context.Context, entry runtime.Entry, grace time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	return entry.Target.Cgroups.Wait(ctx)
}

func (a *agent) askToEnd(ctx context.Context, entry runtime.Entry, dismissal runtime.Dismissal) error {
	a.thaw(entry.Pod.Ref)
	a.dismiss(ctx, entry, dismissal)
	return a.awaitEnd(ctx, entry, dismissal.Grace)
}

// dismiss tells the pod's manager beside the caller, and returns a channel that is closed
// when that is over.
func (a *agent) dismiss(ctx context.Context, entry runtime.Entry, dismissal runtime.Dismissal) <-chan struct{} {
	told := make(chan struct{})
	a.workers.Go(func() {
		defer close(told)
		if err := entry.Manager.Dismiss(ctx, dismissal); err != nil && ctx.Err() == nil && !errors.Is(err, os.ErrClosed) {
			a.Log.Warn("cannot tell a pod's manager, which may restart it", "pod", entry.Pod.String(), "error", err)
		}
	})
	return told
}

func (a *agent) kill(ctx context.Context, entry runtime.Entry, dismissal runtime.Dismissal) error {
	began := time.Now()
	if entry.Supervised {
		a.giveNotice(ctx, entry, dismissal)
	}
	// Thawing first lets the manager's own clean-up run in the pod's cgroup.
	a.thaw(entry.Pod.Ref)
	ctx, cancel := context.WithTimeout(ctx, killTimeout)
	defer cancel()
	err := entry.Target.Cgroups.Kill(ctx)
	if err == nil || errors.Is(err, os.ErrClosed) { // The runtime may see the end first.
		a.metrics.StopSeconds.Observe(time.Since(began).Seconds())
	}
	return err
}

// giveNotice tells the pod's manager not to restart it. The call goes on if the
// kill cannot wait for it any longer.
func (a *agent) giveNotice(ctx context.Context, entry runtime.Entry, dismissal runtime.Dismissal) {
	patience := frozenNotice
	if a.freeze(entry.Pod.UID) != nil {
		patience = unfrozenNotice
	}
	select {
	case <-a.dismiss(ctx, entry, dismissal):
	case <-time.After(patience):
	}
}
