package container

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/internal/runtime"
)

// FollowUpPatience is how long a daemon that fails is asked again to stop or remove a victim.
const FollowUpPatience = time.Hour

// victim is an evicted pod that the daemon has yet to stop or remove. The tracker's mutex
// guards all but the first two fields.
type victim struct {
	found      Found
	disposable bool

	// stopped means that the daemon has confirmed the stop.
	stopped bool
	// failed is when the daemon first failed to finish with it, and busy that it is trying again.
	failed time.Time
	busy   bool
}

func (p *heldPod) condemn() *victim {
	t, uid := p.tracker, p.entry.Pod.UID
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.victims[uid] == nil {
		t.victims[uid] = &victim{found: p.found, disposable: p.disposable}
	}
	return t.victims[uid]
}

// Dismiss implements [runtime.Manager].
func (p *heldPod) Dismiss(ctx context.Context, dismissal runtime.Dismissal) error {
	err := p.tracker.stop(ctx, p.condemn(), dismissal.Grace)
	if err != nil && ctx.Err() == nil && dismissal.Grace > 0 {
		// The pod still gets its warning if the daemon is down.
		err = errors.Join(err, p.entry.Target.Cgroups.Signal(unix.SIGTERM))
	}
	return err
}

func (t *Tracker) stop(ctx context.Context, v *victim, grace time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, grace+callTimeout)
	defer cancel()
	err := t.config.Daemon.Stop(ctx, v.found, grace)
	t.mu.Lock()
	defer t.mu.Unlock()
	v.stopped = v.stopped || err == nil
	return err
}

// Remove implements [runtime.Manager]. Only a disposable pod is removed; any other is
// stopped and kept. What the daemon fails to do now it is asked again later.
func (p *heldPod) Remove(ctx context.Context, uid string) error {
	t, v := p.tracker, p.condemn()
	t.mu.Lock()
	t.release(uid)
	t.mu.Unlock()
	defer t.Resync()
	return t.finish(ctx, uid, v)
}

func (t *Tracker) finish(ctx context.Context, uid string, v *victim) (err error) {
	t.mu.Lock()
	stopped := v.stopped
	t.mu.Unlock()
	if !stopped {
		err = t.stop(ctx, v, 0)
	}
	if err == nil && v.disposable {
		removing, cancel := context.WithTimeout(ctx, 6*callTimeout)
		defer cancel()
		err = t.config.Daemon.Remove(removing, v.found)
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	if v.busy = false; v.failed.IsZero() {
		v.failed = time.Now()
	}
	if err == nil || time.Since(v.failed) > FollowUpPatience {
		delete(t.victims, uid)
	}
	return err
}

// followUp tries again with the victims that the daemon failed on, so that one which was
// killed while the daemon was down stays down. It reports whether there are any.
func (t *Tracker) followUp(ctx context.Context, lanes *sync.WaitGroup) (pending bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for uid, v := range t.victims {
		if v.failed.IsZero() {
			continue
		}
		if pending = true; !v.busy {
			v.busy = true
			lanes.Go(func() { _ = t.finish(ctx, uid, v) }) // The first failure has been logged.
		}
	}
	return pending
}
