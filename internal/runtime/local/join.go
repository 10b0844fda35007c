package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"time"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/internal/sys/jsonfile"
	"github.com/evictd/evictd/internal/sys/peer"
)

// Joined is a pod that has started.
type Joined struct {
	UID string `json:"uid"`
	// Scratch is empty if no directory could be made, and Warning then says why.
	Scratch string `json:"scratch,omitempty"`
	Warning string `json:"warning,omitempty"`
}

// Join makes the calling process a pod, whose UID is a new UUID. The agent runs no
// command: the caller goes on to do that, as itself.
func (r *Runtime) Join(ctx context.Context, uid string, spec Spec, caller peer.Caller) (Joined, error) {
	if err := errors.Join(spec.Validate(), r.unable); err != nil {
		return Joined{}, err
	}
	if err := r.charges.check(ctx, spec.Charge, caller.UID); err != nil {
		return Joined{}, err
	}

	p := &localPod{record: record{Pod: spec.Pod(), Owner: caller.UID, Charge: spec.Charge, Started: time.Now().UTC(), Scope: r.config.Scopes != nil}}
	p.Pod.UID = uid
	p.Cgroup = r.cgroupPath(p.Pod.UID)
	r.joining.Lock()
	defer r.joining.Unlock()
	if err := errors.Join(ctx.Err(), r.reserve(p)); err != nil {
		r.forget(p)
		return Joined{}, err
	}

	joined := Joined{UID: p.Pod.UID, Scratch: r.scratchPath(p.Pod.UID)}
	if err := r.makeScratch(joined.Scratch, caller); err != nil {
		joined.Scratch, joined.Warning = "", "the pod has no scratch directory: "+err.Error()
	}
	// The record comes first, so that a crash leaves no process that is not found again.
	if err := jsonfile.Write(r.recordPath(p.Pod.UID), recordVersion, p.record); err != nil {
		r.config.Log.Warn("the pod will not be found again after a restart", "pod", p.Pod.String(), "error", err)
	}

	group, err := r.place(ctx, p, caller)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		p.group = group
		r.markEnded(p)
		return Joined{}, fmt.Errorf("give the pod a cgroup: %w", err)
	}
	r.enrol(p, group)
	return joined, nil
}

// reserve enters a starting pod, if its name is free and there is room.
func (r *Runtime) reserve(p *localPod) error {
	r.mu.Lock()
	var namesake *localPod
	for _, other := range r.pods {
		if other.state == live && other.Owner == p.Owner && other.Pod.Name == p.Pod.Name && other.Pod.Namespace == p.Pod.Namespace {
			namesake = other
		}
	}
	count := len(r.pods) - r.remains
	r.pods[p.Pod.UID] = p
	r.mu.Unlock()

	switch {
	case namesake != nil && !r.noticeEnd(namesake):
		return fmt.Errorf("%w: you have a running pod called %s", ErrConflict, p.Pod.Ref)
	case count >= maxPods && !p.Pod.Critical():
		return fmt.Errorf("%w: the node has %d local pods, which is the limit", ErrConflict, count)
	default:
		return nil
	}
}

func (r *Runtime) makeScratch(scratch string, caller peer.Caller) error {
	// Users pass through the parent, but do not list it. The chmod undoes any umask.
	err := os.Mkdir(r.scratchDir(), 0o711)
	if err == nil {
		err = os.Chmod(r.scratchDir(), 0o711)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := os.Mkdir(scratch, 0o700); err != nil {
		return err
	}
	return os.Lchown(scratch, int(caller.UID), int(caller.GID))
}

// place moves the caller into a new cgroup, which it returns even on failure.
func (r *Runtime) place(ctx context.Context, p *localPod, caller peer.Caller) (*cgroups.Group, error) {
	process, err := identify(caller)
	if err != nil {
		return nil, err
	}
	group, err := r.moveIn(ctx, p, caller.PID)
	if err != nil {
		return group, err
	}
	// A PID that was reused meanwhile is a stranger's, who must not become a candidate.
	if after, err := identify(caller); err != nil || after != process {
		return group, errors.New("the caller went away")
	}
	return group, nil
}

func (r *Runtime) moveIn(ctx context.Context, p *localPod, pid int) (*cgroups.Group, error) {
	if p.Scope {
		if err := r.config.Scopes.StartScope(ctx, path.Base(p.Cgroup), Slice, "evictd pod "+p.Pod.String(), pid, p.Pod.Limits.Memory); err != nil {
			return nil, err
		}
		return r.config.Hierarchy.Open(p.Cgroup)
	}

	slice, err := r.config.Hierarchy.Create(path.Dir(p.Cgroup))
	if err != nil {
		return nil, err
	}
	slice.Close()
	group, err := r.config.Hierarchy.Create(p.Cgroup)
	if err != nil {
		return nil, err
	}
	if limit := p.Pod.Limits.Memory; limit > 0 {
		if err := group.SetMemoryLimit(limit); err != nil {
			return group, err
		}
	}
	return group, group.Add(pid)
}
