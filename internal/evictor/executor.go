package evictor

import (
	"cmp"
	"context"
	"errors"
	"os"
	"syscall"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/logtail"
	"github.com/evictd/evictd/internal/sys/superblock"
	"github.com/evictd/evictd/internal/sys/wait"
)

const (
	// A kill waits this long for the pod's runtime while the pod is frozen, and
	// unfrozenStopTimeout if it cannot be.
	frozenStopTimeout   = 2 * time.Second
	unfrozenStopTimeout = 200 * time.Millisecond
	// askTimeout is how long a disruption budget has to answer. No answer is a denial.
	askTimeout = 5 * time.Second
	// killTimeout is how long a pod is signalled. What is left then has SIGKILL pending.
	killTimeout   = time.Minute
	removeTimeout = 10 * time.Minute
	syncInterval  = 50 * time.Millisecond
)

// nodeExecutor acts on the node, through the pod's cgroups and its runtime.
type nodeExecutor struct{ *Evictor }

func (x nodeExecutor) attempt(ctx context.Context, r *record) (Phase, error) {
	switch now := x.read(r); {
	case now.Phase == BeforeEviction:
		return x.awaitHook(ctx, r)
	case !now.Phase.stopped():
		return x.stop(ctx, r)
	// A runtime that keeps its victims down would have to do so for ever.
	case now.expired() && (now.Phase == Removing || x.instanceOf(now.Eviction).KeepDown == nil):
		return Done, nil
	case now.Phase == Removing:
		if err := x.remove(ctx, r); err != nil {
			return Done, err
		}
		settle(ctx, now)
		return Done, nil
	case now.confirmed:
		return Removing, nil
	default:
		return Removing, x.callStop(ctx, ctx, r, now)
	}
}

// stop attempts a phase in which the pod may still run.
func (x nodeExecutor) stop(ctx context.Context, r *record) (next Phase, err error) {
	entry, listed, err := x.awaitCandidate(ctx, r)
	if err == nil && entry.Recheck != nil {
		err = entry.Recheck()
	}
	phase := x.read(r).Phase
	if ctx.Err() != nil { // The phase may be the next worker's.
		return next, ctx.Err()
	}
	x.Images.Evicted(time.Now(), entry.Images...)
	if phase == Asking {
		return x.ask(ctx, r, listed, err), nil
	}
	// The files are held from now, since a daemon may remove them with the container.
	logs := logtail.Hold(entry.Logs)
	x.update(ctx, func() { r.Killed = phase == Killing && (err == nil || r.Killed && !listed) })
	switch {
	case err != nil:
	case phase == Killing && listed:
		err = x.kill(ctx, r, entry)
	case phase == Terminating && listed:
		if x.thaw(r.Ref); !x.read(r).confirmed {
			x.notify(ctx, r)
		}
		err = entry.Target.Cgroups.Wait(ctx)
	}
	if ctx.Err() == nil { // Otherwise the pod may be frozen for the next worker's kill.
		x.thaw(r.Ref)
		x.MakeRoom() // Only now, when the victim cannot take it.
	}
	// A runtime closes the cgroup of a pod that it has seen end.
	if err != nil && !errors.Is(err, os.ErrClosed) {
		logs.Close()
		return next, err
	}
	// Reading from a disk must not delay the core, which picks the next victim.
	x.advance(ctx, r, Confirming)
	tail := logs.Tail()
	logs.Close()
	x.update(ctx, func() { r.LogTail = cmp.Or(tail, r.LogTail) })
	return Confirming, nil
}

// awaitCandidate waits until the pod is in the store or is known to have ended. After a restart,
// its daemon may not have answered yet. A pod that can be kept down without it need not wait.
func (x nodeExecutor) awaitCandidate(ctx context.Context, r *record) (entry runtime.Entry, listed bool, err error) {
	_ = wait.Poll(ctx, syncInterval, func() bool {
		now := x.read(r)
		known := now.seen || now.Killed && x.instanceOf(now.Eviction).KeepDown != nil
		stale := !known && x.Runtimes.First(func(i *runtime.Instance) bool { return (now.Runtime == "" || now.belongsTo(i)) && i.Status().Stale }) != nil
		if entry, listed, err = x.candidate(now.UID); listed {
			x.update(ctx, func() { r.adopt(entry) })
		} else if stale && now.Finished {
			err = errors.New("its runtime does not answer")
		}
		return listed || !stale || now.Finished
	})
	return entry, listed, err
}

// ask returns Terminating if the pod's disruption budget allows its eviction, which has then begun.
func (x nodeExecutor) ask(ctx context.Context, r *record, listed bool, denial error) Phase {
	if listed && denial == nil {
		asking, cancel := context.WithTimeout(ctx, askTimeout)
		defer cancel()
		x.thaw(r.Ref)
		if denial = x.callStop(ctx, asking, r, x.read(r)); denial != nil && ctx.Err() == nil {
			x.Metrics.Refusals.Inc()
			x.Log.Info("an eviction was not allowed", "pod", r.String(), "signal", x.read(r).Signal, "error", denial)
		}
	}
	x.update(ctx, func() { r.denial, r.confirmed = denial, denial == nil })
	if denial != nil {
		return Asking
	}
	if ctx.Err() == nil {
		x.announce(r)
	}
	return Terminating
}

func (x nodeExecutor) kill(ctx context.Context, r *record, entry runtime.Entry) error {
	began := time.Now()
	if entry.Supervised {
		timeout := frozenStopTimeout
		if x.freeze(r.UID) != nil {
			timeout = unfrozenStopTimeout
		}
		_ = x.notify(ctx, r).Wait(ctx, timeout)
		// Its manager may have sent SIGTERM meanwhile, and a pod that answered that once thawed would seem to have succeeded.
		_ = entry.Target.Cgroups.Signal(syscall.SIGKILL)
	}
	// Thawing first lets the runtime's own clean-up run in the pod's cgroup.
	x.thaw(r.Ref)
	killing, cancel := context.WithTimeout(ctx, killTimeout)
	defer cancel()
	err := x.Freezer.Kill(killing, r.UID, entry.Target.Cgroups)
	if err == nil || errors.Is(err, os.ErrClosed) {
		x.Metrics.StopSeconds.Observe(time.Since(began).Seconds())
	}
	return err
}

// notify tells the runtime beside the caller, and signals when that is over. The call outlasts
// the phase, as a daemon may give up a stop whose caller has gone.
func (x nodeExecutor) notify(ctx context.Context, r *record) wait.Signal {
	told, now := wait.NewSignal(), x.read(r)
	x.Spawn(func() {
		defer told.Send()
		if err := x.callStop(ctx, x.life, r, now); err != nil && x.life.Err() == nil {
			x.Log.Warn("cannot tell a pod's manager, which may restart it", "pod", now.String(), "error", err)
		}
	})
	return told
}

// callStop notes the runtime's answer, unless the worker has been replaced by then.
func (x nodeExecutor) callStop(ctx, call context.Context, r *record, now record) (err error) {
	if instance := x.instanceOf(now.Eviction); instance.Runtime != nil {
		err = instance.Stop(call, x.victim(r, now))
	}
	if errors.Is(err, os.ErrClosed) {
		err = nil
	}
	_, acknowledged := errors.AsType[runtime.AcknowledgedError](err)
	x.update(ctx, func() {
		r.confirmed, r.Acknowledged = r.confirmed || err == nil, r.Acknowledged || acknowledged || err == nil
		r.Unreachable = r.Unreachable || err != nil
	})
	return err
}

// remove asks every runtime about a pod that ended before it was seen, as each ignores another's.
func (x nodeExecutor) remove(ctx context.Context, r *record) (err error) {
	ctx, cancel := context.WithTimeout(ctx, removeTimeout)
	defer cancel()
	now := x.read(r)
	for _, instance := range x.Runtimes.All {
		if now.Runtime == "" || now.belongsTo(instance) {
			err = errors.Join(err, instance.Remove(ctx, x.victim(r, now)))
		}
	}
	return err
}

// settle waits until the disks show what a stopped victim has given back, or the core would take another for it.
func settle(ctx context.Context, now record) {
	if resource := now.Signal.Resource(); resource == eviction.Memory || resource == eviction.PIDs {
		return
	}
	if now.Reason != nil && now.Reason.Mount != "" {
		now.directories = append([]string{now.Reason.Mount}, now.directories...)
	}
	superblock.Settle(ctx, superblock.Unknown, now.directories...)
}

func (x nodeExecutor) keepDown(ctx context.Context, r *record) {
	now := x.read(r)
	if keepDown := x.instanceOf(now.Eviction).KeepDown; keepDown != nil {
		keepDown(ctx, x.victim(r, now))
	}
}

func (x nodeExecutor) victim(r *record, now record) runtime.Victim {
	if now.Phase.stopped() {
		now.grace = 0
	}
	return runtime.Victim{
		Pod: now.Ref, Handle: now.Handle, Grace: now.grace, Signal: now.Signal, Message: now.Message,
		Disrupted: now.Disrupted, NotBefore: now.NotBefore, Stopped: now.Phase.stopped(), Acknowledged: now.Acknowledged,
		Annotate: func(sentence string) { x.update(x.life, func() { r.Message += sentence }) },
	}
}
