package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/opencontainers/runc/libcontainer/system"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/runtime/roster"
	"github.com/evictd/evictd/pod"
)

const (
	// A kill waits this long for the pod's manager while the pod is frozen, and
	// unfrozenNotice if it cannot be.
	frozenNotice   = 2 * time.Second
	unfrozenNotice = 200 * time.Millisecond
	// killTimeout is how long a pod is signalled. What is left then has SIGKILL pending.
	killTimeout   = time.Minute
	removeTimeout = 10 * time.Minute
)

func (l *loop) act(ctx context.Context, actions []eviction.Action, dryRun bool) {
	l.unthawed = slices.DeleteFunc(l.unthawed, func(uid string) bool { return l.freezer.Thaw(uid) == nil })
	l.ledger.intend(&l.state, actions, dryRun)
	for _, action := range actions {
		switch action.Kind {
		case eviction.Evict:
			counter := l.metrics.DryRunEvictions
			if !dryRun {
				counter = l.metrics.Evictions
				l.workers.Go(func() { l.stop(ctx, action) })
			}
			counter.WithLabelValues(string(action.Signal)).Inc()
			l.narrator.eviction(action, dryRun)
		case eviction.Stop:
			l.workers.Go(func() { l.stop(ctx, action) })
			l.Log.Info("carrying on with an eviction", "pod", action.Pod.String(), "grace", action.Grace, "why", action.Why)
		case eviction.Reclaim:
			l.workers.Go(func() { l.reclaim(ctx, action) })
		case eviction.Freeze:
			if err := l.freeze(action.Pod.UID); err != nil {
				l.pending = append(l.pending, eviction.Outcome{Kind: eviction.FreezeFailed, UID: action.Pod.UID})
				l.Log.Warn("cannot freeze a pod", "pod", action.Pod.String(), "error", err)
			} else {
				l.Log.Info("froze a pod", "pod", action.Pod.String(), "signal", action.Signal, "why", action.Why)
			}
		case eviction.Thaw:
			if !l.thaw(action.Pod) {
				l.unthawed = append(l.unthawed, action.Pod.UID)
			}
		}
	}
}

// candidate looks a pod up afresh, since what may be touched is checked again when acting.
func (a *agent) candidate(uid string) (entry roster.Entry, listed bool, err error) {
	if entry, listed = a.roster.Get(uid); listed && !entry.Pod.Evictable() {
		err = errors.New("the pod is critical or protected")
	}
	return entry, listed, err
}

func (a *agent) freeze(uid string) error {
	entry, listed, err := a.candidate(uid)
	if !listed || err != nil {
		return err
	}
	a.metrics.Freezes.Inc()
	return a.freezer.Freeze(uid, entry.Target.Cgroup)
}

func (a *agent) thaw(ref pod.Ref) (thawed bool) {
	err := a.freezer.Thaw(ref.UID)
	if err != nil {
		a.Log.Error("cannot thaw a pod", "pod", ref.String(), "error", err)
	}
	return err == nil
}

func (a *agent) report(ctx context.Context, kind eviction.OutcomeKind, uid string) {
	select {
	case a.outcomes <- eviction.Outcome{Kind: kind, UID: uid}:
	case <-ctx.Done():
	}
}

// stop ends a victim, or gives it its grace to end, and then clears it away.
func (a *agent) stop(ctx context.Context, action eviction.Action) {
	uid := action.Pod.UID
	entry, listed, err := a.candidate(uid)
	if listed && err == nil {
		if action.Grace > 0 {
			err = a.askToEnd(ctx, entry, action.Grace)
		} else {
			err = a.kill(ctx, entry)
		}
	}
	a.thaw(action.Pod)
	// A runtime closes the cgroup of a pod that it has seen end.
	if err != nil && !errors.Is(err, os.ErrClosed) {
		if ctx.Err() == nil && (action.Grace == 0 || !errors.Is(err, context.DeadlineExceeded)) {
			a.Log.Error("cannot stop a pod", "pod", action.Pod.String(), "error", err)
		}
		return
	}
	a.report(ctx, eviction.Stopped, uid)
	removing, cancel := context.WithTimeout(ctx, removeTimeout)
	defer cancel()
	// The runtime logs a failure, and tries again.
	if listed {
		_ = entry.Manager.Remove(removing, uid)
	} else if a.local != nil { // It ended while no agent ran, and may have left its scratch space.
		_ = a.local.Remove(removing, uid)
	}
	a.report(ctx, eviction.Removed, uid)
}

func (a *agent) askToEnd(ctx context.Context, entry roster.Entry, grace time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	a.thaw(entry.Pod.Ref)
	if err := entry.Manager.Dismiss(ctx, entry.Pod.UID, true); err != nil && !errors.Is(err, os.ErrClosed) {
		a.Log.Warn("cannot ask a pod to end", "pod", entry.Pod.String(), "error", err)
	}
	return entry.Target.Cgroup.Wait(ctx)
}

func (a *agent) kill(ctx context.Context, entry roster.Entry) error {
	began := time.Now()
	if entry.Supervised {
		a.giveNotice(ctx, entry)
	}
	// Thawing first lets the manager's own clean-up run in the pod's cgroup.
	a.thaw(entry.Pod.Ref)
	ctx, cancel := context.WithTimeout(ctx, killTimeout)
	defer cancel()
	err := entry.Target.Cgroup.Kill(ctx)
	if err == nil {
		a.metrics.StopSeconds.Observe(time.Since(began).Seconds())
	}
	return err
}

// giveNotice tells the pod's manager not to restart it. The call goes on if the
// kill cannot wait for it any longer.
func (a *agent) giveNotice(ctx context.Context, entry roster.Entry) {
	patience := frozenNotice
	if a.freeze(entry.Pod.UID) != nil {
		patience = unfrozenNotice
	}
	told := make(chan struct{})
	a.workers.Go(func() {
		defer close(told)
		if err := entry.Manager.Dismiss(ctx, entry.Pod.UID, false); err != nil && ctx.Err() == nil && !errors.Is(err, os.ErrClosed) {
			a.Log.Warn("cannot tell a pod's manager, which may restart it", "pod", entry.Pod.String(), "error", err)
		}
	})
	select {
	case <-told:
	case <-time.After(patience):
	}
}

func (l *loop) finish(finished eviction.Finished) {
	if finished.Survived {
		l.metrics.Survivors.Inc()
		l.ledger.amend(finished.Pod.UID, "It could not be ended in time. ")
		// Reading about a process that is stuck may get stuck too.
		l.workers.Go(func() {
			l.Log.Error("a victim has not died; going on without it", "pod", finished.Pod.String(), "processes", l.survivors(finished.Pod.UID))
		})
	}
	if record, ok := l.ledger.finish(finished); ok && !record.DryRun && !finished.Survived {
		l.Log.Info("evicted a pod", "pod", finished.Pod.String(), "signal", record.Signal, "freed", optional(finished.Freed))
	}
	l.ledger.checkpoint(&l.state)
}

// survivors describes the first few processes of a pod, such as "41 cp: disk sleep".
func (a *agent) survivors(uid string) string {
	entry, listed := a.roster.Get(uid)
	if !listed {
		return ""
	}
	processes, _ := entry.Target.Cgroup.Processes()
	var described []string
	for _, pid := range processes[:min(len(processes), 5)] {
		if stat, err := system.Stat(pid); err == nil {
			described = append(described, fmt.Sprintf("%d %s: %s", pid, stat.Name, stat.State))
		}
	}
	return strings.Join(described, ", ")
}
