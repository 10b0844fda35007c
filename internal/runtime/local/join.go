package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"time"

	"github.com/prometheus/procfs"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/apierror"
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

	p := &localPod{record: record{Pod: spec.Pod(), Owner: caller.UID, Charge: spec.Charge, Started: time.Now().UTC(), Scope: r.bus != nil, PID: caller.PID}}
	p.Pod.UID = uid
	p.Cgroup = r.cgroupPath(p.Pod.UID)
	r.joining.Lock()
	defer r.joining.Unlock()
	if err := errors.Join(ctx.Err(), r.reserve(p, spec.SharesName)); err != nil {
		r.forget(p)
		return Joined{}, err
	}

	joined := Joined{UID: p.Pod.UID, Scratch: r.scratchPath(p.Pod.UID)}
	if err := r.makeScratch(joined.Scratch, caller); err != nil {
		joined.Scratch, joined.Warning = "", "the pod has no scratch directory: "+err.Error()
	}
	// The record comes first, so that a crash leaves no process that is not found again. It says
	// that the pod is protected until the process in its cgroup is known to be the caller.
	unverified := p.record
	unverified.Pod.Protected = true
	_ = jsonfile.Write(r.recordPath(uid), recordVersion, unverified) // The next write reports a failure.
	group, err := r.place(ctx, p, caller)
	if err == nil {
		if err := jsonfile.Write(r.recordPath(uid), recordVersion, p.record); err != nil {
			r.env.Log.Warn("the pod will not be found again after a restart", "pod", p.Pod.String(), "error", err)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		p.state, p.group = ended, group
		return Joined{}, fmt.Errorf("give the pod a cgroup: %w", err)
	}
	r.enrol(p, group)
	return joined, nil
}

// reserve enters a starting pod, if its name is free and there is room.
func (r *Runtime) reserve(p *localPod, sharesName bool) error {
	r.mu.Lock()
	var sameName *localPod
	count := 0
	for _, other := range r.pods {
		if other.state != ended && (p.Owner != 0 || other.Owner == 0) { // No user can use up root's room.
			count++
		}
		if other.state == live && other.Owner == p.Owner && other.Pod.Name == p.Pod.Name && other.Pod.Namespace == p.Pod.Namespace {
			sameName = other
		}
	}
	r.pods[p.Pod.UID] = p
	r.mu.Unlock()

	switch {
	case sameName != nil && !sharesName && !r.noticeEnd(sameName):
		return fmt.Errorf("%w: you have a running pod called %s", ErrConflict, p.Pod.Ref)
	case count >= maxPods && !p.Pod.Critical():
		return fmt.Errorf("%w: the node has %d local pods, which is the limit", ErrConflict, count)
	}
	return nil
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
func (r *Runtime) place(ctx context.Context, p *localPod, caller peer.Caller) (group *cgroups.Group, err error) {
	if err := checkCaller(caller); err != nil {
		return nil, err
	}
	err = peer.WithProcess(caller, func(pid int) (err error) {
		group, err = r.moveIn(ctx, p, pid)
		return err
	})
	// cgroup.procs takes only a number, so a stranger who was given the PID may have been moved.
	if err != nil && group != nil {
		_ = group.SetMemoryLimit(cgroups.Unlimited)
	}
	return group, err
}

func (r *Runtime) moveIn(ctx context.Context, p *localPod, pid int) (*cgroups.Group, error) {
	if p.Scope {
		if err := r.bus.StartScope(ctx, path.Base(p.Cgroup), runtime.LocalSlice, "evictd pod "+p.Pod.String(), pid, p.Pod.Limits.Memory); err != nil {
			return nil, err
		}
		return r.env.Hierarchy.Open(p.Cgroup)
	}

	slice, err := r.env.Hierarchy.Create(path.Dir(p.Cgroup))
	if err != nil {
		return nil, err
	}
	slice.Close()
	group, err := r.env.Hierarchy.Create(p.Cgroup)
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

// checkCaller checks that the caller's PID is a process which its user could signal.
func checkCaller(c peer.Caller) error {
	switch c.PID {
	case 0:
		return errors.New("the caller is outside the agent's PID namespace")
	case 1, os.Getpid():
		return fmt.Errorf("%w: process %d cannot become a pod", apierror.ErrForbidden, c.PID)
	}
	process, err := procfs.NewProc(c.PID)
	if err != nil {
		return err
	}
	status, err := process.NewStatus()
	if err == nil && c.UID != 0 && status.UIDs[0] != uint64(c.UID) {
		return fmt.Errorf("%w: process %d is another user's", apierror.ErrForbidden, c.PID)
	}
	return err
}
