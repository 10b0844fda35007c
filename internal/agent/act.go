package agent

import (
	"context"
	"errors"
	"fmt"
	goruntime "runtime"
	"slices"
	"strings"
	"time"

	"github.com/opencontainers/runc/libcontainer/system"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/events"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/pod"
)

// act starts the actions, and returns what is to be made known of them.
func (l *loop) act(ctx context.Context, actions []eviction.Action, dryRun bool) (announcements []func()) {
	l.unthawed = slices.DeleteFunc(l.unthawed, func(uid string) bool { return l.freezer.Thaw(uid) == nil })
	l.ledger.intend(&l.state, actions, dryRun)
	for _, action := range actions {
		if l.start(ctx, action, dryRun) {
			announcements = append(announcements, func() { l.announceAction(action, dryRun) })
		}
	}
	return announcements
}

func (l *loop) start(ctx context.Context, action eviction.Action, dryRun bool) (started bool) {
	switch action.Kind {
	case eviction.Evict, eviction.Stop:
		if !dryRun || action.Kind == eviction.Stop {
			l.workers.Go(func() { l.stop(ctx, action) })
			goruntime.Gosched() // Or the kill may wait for the loop's processor.
		}
	case eviction.Reclaim:
		l.workers.Go(func() { l.reclaim(ctx, action) })
	case eviction.RunHook:
		l.workers.Go(func() { l.runReclaimHook(ctx, action) })
	case eviction.Freeze:
		if err := l.freeze(action.Pod.UID); err != nil {
			l.pending = append(l.pending, eviction.Outcome{Kind: eviction.FreezeFailed, UID: action.Pod.UID})
			l.Log.Warn("cannot freeze a pod", "pod", action.Pod.String(), "error", err)
			return false
		}
	case eviction.Thaw:
		if !l.thaw(action.Pod) {
			l.unthawed = append(l.unthawed, action.Pod.UID)
		}
	}
	return true
}

func (a *agent) announceAction(action eviction.Action, dryRun bool) {
	switch action.Kind {
	case eviction.Evict:
		if dryRun || !action.Ask {
			a.confirm(action.Pod.UID)
		}
	case eviction.Stop:
		if !action.Ask {
			a.confirm(action.Pod.UID)
		}
		a.Log.Info("carrying on with an eviction", "pod", action.Pod.String(), "grace", action.Grace, "why", action.Why)
	case eviction.Reclaim:
		a.publish(events.Event{Type: events.Reclaim, Signal: action.Signal, Target: action.Target, Message: "Collecting garbage."})
	case eviction.RunHook: // It announces itself, as the hook gets the event.
	case eviction.Freeze:
		a.publish(events.Event{Type: events.Freeze, Signal: action.Signal, Message: action.Why}.About(action.Pod))
		a.Log.Info("froze a pod", "pod", action.Pod.String(), "signal", action.Signal, "why", action.Why)
	case eviction.Thaw:
		a.publish(events.Event{Type: events.Thaw}.About(action.Pod))
	}
}

// confirm makes known an eviction that nothing can refuse any more, once.
func (a *agent) confirm(uid string) {
	record, first := a.ledger.confirm(uid)
	if !first {
		return
	}
	a.publish(events.Of(events.Evicting, record))
	counter := a.metrics.Evictions
	if record.DryRun {
		counter = a.metrics.DryRunEvictions
	}
	counter.WithLabelValues(string(record.Signal)).Inc()
	a.Log.Warn("evicting a pod", "pod", record.String(), "uid", uid, "signal", record.Signal,
		"grace", time.Duration(record.GraceSeconds*float64(time.Second)), "dryRun", record.DryRun, "message", strings.TrimSpace(record.Message))
}

// candidate looks a pod up afresh, since what may be touched is checked again when acting.
func (a *agent) candidate(uid string) (entry runtime.Entry, listed bool, err error) {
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
	return a.freezer.Freeze(uid, entry.Target.Cgroups...)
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

func (l *loop) finish(finished eviction.Finished) {
	if finished.Survived {
		l.metrics.Survivors.Inc()
		l.ledger.amend(finished.Pod.UID, "It could not be ended in time. ")
		// Reading about a process that is stuck may get stuck too.
		l.workers.Go(func() {
			l.Log.Error("a victim has not died; going on without it", "pod", finished.Pod.String(), "processes", l.survivors(finished.Pod.UID))
		})
	}
	switch record, ok := l.ledger.finish(finished); {
	case !ok:
	case finished.Refused:
		l.publish(events.Of(events.Declined, record))
	default:
		if record.Signal != eviction.Manual {
			l.provider.ForgetTrends()
		}
		l.publish(events.Of(events.Evicted, record))
		if !record.DryRun && !finished.Survived {
			l.Log.Info("evicted a pod", "pod", finished.Pod.String(), "signal", record.Signal, "freed", optional(finished.Freed))
		}
	}
	l.ledger.checkpoint(&l.state)
}

// survivors describes the first few processes of a pod, such as "41 cp: disk sleep".
func (a *agent) survivors(uid string) string {
	entry, listed := a.roster.Get(uid)
	if !listed {
		return ""
	}
	processes, _ := entry.Target.Cgroups.Processes()
	var described []string
	for _, pid := range processes[:min(len(processes), 5)] {
		if stat, err := system.Stat(pid); err == nil {
			described = append(described, fmt.Sprintf("%d %s: %s", pid, stat.Name, stat.State))
		}
	}
	return strings.Join(described, ", ")
}
