package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/evictd/evictd/internal/sys/apierror"
	"github.com/evictd/evictd/internal/sys/dirtree"
	"github.com/evictd/evictd/internal/sys/peer"
	"github.com/evictd/evictd/internal/sys/wait"
	"github.com/evictd/evictd/pod"
)

// sweepInterval is how soon a pod is cleared away if nobody reports its end.
const sweepInterval = 5 * time.Second

// Run clears away ended pods until the context ends.
func (r *Runtime) Run(ctx context.Context) {
	defer r.release()
	// Apart from the removals, so that a large tree leaves no ended pod listed as live.
	var noticing sync.WaitGroup
	defer noticing.Wait()
	noticing.Go(func() { r.sweep(ctx, func(p *localPod) { r.noticeEnd(p) }) })
	r.sweep(ctx, func(p *localPod) { _ = r.remove(ctx, p.Pod.UID) }) // It logs its own failures.
}

func (r *Runtime) sweep(ctx context.Context, visit func(*localPod)) {
	for wait.Sleep(ctx, sweepInterval) == nil {
		for _, p := range r.all() {
			visit(p)
		}
	}
}

func (r *Runtime) all() []*localPod {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.pods))
}

// noticeEnd reports whether a pod has ended. It lasts as long as any of its processes.
func (r *Runtime) noticeEnd(p *localPod) bool {
	r.mu.Lock()
	state, group := p.state, p.group
	r.mu.Unlock()
	// A pod that is starting may be live a moment later, and has not been seen empty.
	if state != live {
		return state == ended
	}
	if empty, _ := group.Empty(); !empty {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if p.state == live {
		r.env.Pods.Delete(p.Pod.UID)
		p.state = ended
	}
	return p.state == ended
}

func (r *Runtime) forget(p *localPod) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.pods, p.Pod.UID)
}

// Leave clears a pod away at its owner's request, if it has ended.
func (r *Runtime) Leave(ctx context.Context, uid string, caller peer.Caller) error {
	if p, _ := r.find(uid); p != nil && caller.UID != 0 && caller.UID != p.Owner {
		return fmt.Errorf("%w: the pod is another user's", apierror.ErrForbidden)
	}
	return r.remove(ctx, uid)
}

// remove leaves a pod that has a process alone.
func (r *Runtime) remove(ctx context.Context, uid string) error {
	p, _ := r.find(uid)
	if p == nil || !r.noticeEnd(p) {
		return nil
	}
	p.removing.Lock()
	defer p.removing.Unlock()

	err := errors.Join(r.removeScratch(ctx, p), r.removeCgroup(p))
	if err == nil {
		if err = os.Remove(r.recordPath(uid)); err == nil || errors.Is(err, fs.ErrNotExist) {
			r.forget(p)
			return nil
		}
	}
	if !p.failedBefore && ctx.Err() == nil {
		p.failedBefore = true
		r.env.Log.Warn("cannot clear away an ended pod; trying on", "pod", p.Pod.String(), "uid", uid, "error", err)
	}
	return err
}

// removeScratch sets aside what the owner could not remove, under a name that no sweep takes up.
func (r *Runtime) removeScratch(ctx context.Context, p *localPod) error {
	scratch, aside := r.scratchPath(p.Pod.UID), filepath.Join(r.scratchDir(), "kept-"+p.Pod.UID)
	cause := dirtree.Remove(ctx, scratch)
	if !errors.Is(cause, fs.ErrPermission) {
		return cause
	}
	err := os.Rename(scratch, aside)
	if err == nil {
		r.env.Log.Warn("set aside what a pod's owner could not remove", "pod", p.Pod.String(), "path", aside, "cause", cause)
	}
	return err
}

func (r *Runtime) removeCgroup(p *localPod) error {
	r.mu.Lock()
	group := p.group
	r.mu.Unlock()
	if group == nil {
		return nil
	}
	r.env.Monitor.OOMKills()
	if !p.Scope {
		if err := group.Remove(); err != nil {
			return err
		}
	}
	group.Close()
	r.mu.Lock()
	defer r.mu.Unlock()
	p.group = nil
	return nil
}

// HasLeftovers implements [runtime.Leftovers].
func (r *Runtime) HasLeftovers() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.pods {
		if p.state == ended {
			return true
		}
	}
	return false
}

// Leftovers implements [runtime.Leftovers].
func (r *Runtime) Leftovers() (ended []pod.Ref) {
	for _, p := range slices.SortedFunc(slices.Values(r.all()), func(a, b *localPod) int { return a.Started.Compare(b.Started) }) {
		if r.noticeEnd(p) {
			ended = append(ended, p.Pod.Ref)
		}
	}
	return ended
}
