package container

import (
	"context"
	"errors"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/internal/runtime"
)

// Stop implements [runtime.Runtime].
func (t *Tracker) Stop(ctx context.Context, victim runtime.Victim) error {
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
