package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/wait"
)

const (
	// keepTimeout is how long the kubelet has to confirm a kept victim's status, while the API server answers.
	keepTimeout = 20 * time.Second
	// nudgeInterval is half the time between two relists of the kubelet's PLEG.
	nudgeInterval = 500 * time.Millisecond
)

func (r *Runtime) keepsVictims() bool { return r.env.Settings().EvictedPods == "keep" }

// keeps reports whether the victim's object is to stay. One that is marked stays though the setting has changed.
func (r *Runtime) keeps(p description, grace time.Duration) bool {
	return p.pod.UID != "" && (r.keepsVictims() || p.fate.marked) && p.canStay(grace)
}

// described returns the zero value for a pod that has gone.
func (r *Runtime) described(uid string) description {
	r.mu.Lock()
	defer r.mu.Unlock()
	if p := r.pods[uid]; p != nil && !p.deleted {
		return p.description
	}
	return description{}
}

// keepKilled marks a pod that gets no grace. Where it can, it leaves the phase to the kubelet, which sets
// it together with the exit codes that a Job's podFailurePolicy reads.
func (r *Runtime) keepKilled(ctx context.Context, victim runtime.Victim, p description) error {
	if terminal(p.phase) {
		return nil
	}
	// A pod with no process may be yet to start.
	m := mark{annotate: true, disrupted: victim.Disrupted, fail: !p.fate.runsOnce || victim.Stopped && p.phase != corev1.PodRunning}
	if victim.Stopped {
		m.version = p.fate.version
	}
	return r.markOrDelete(ctx, victim, m)
}

// keepWithGrace begins the grace of a pod whose disruption budget has agreed to a dry run.
func (r *Runtime) keepWithGrace(ctx context.Context, victim runtime.Victim, p description) error {
	if err := r.client.bookDisruption(ctx, victim.Pod, victim.Grace); err != nil {
		return err
	}
	direct := p.stopsWithoutKubelet(victim.Grace)
	err := r.client.mark(ctx, victim.Pod, victim.Message, mark{annotate: true, disrupted: true, fail: !direct})
	if err != nil {
		// The budget has been spent on this pod, and may refuse a second Eviction.
		victim.Disrupted = true
		// The mark may have landed although its answer was late, so the deletion gets time of its own.
		return r.deleteInstead(context.WithoutCancel(ctx), victim, err)
	}
	if direct {
		go r.stopContainers(context.WithoutCancel(ctx), victim, p)
	}
	return nil
}

// stopContainers leaves the sidecars, which the kubelet stops once the others have ended.
func (r *Runtime) stopContainers(ctx context.Context, victim runtime.Victim, p description) {
	ctx, cancel := context.WithTimeout(ctx, victim.Grace+callTimeout)
	defer cancel()
	if err := r.cri.StopContainers(ctx, p.fate.containerIDs, victim.Grace); err != nil {
		r.env.Log.Warn("cannot ask a victim to end; it is killed after its grace", "pod", victim.Pod.String(), "error", err)
	}
}

func (r *Runtime) markOrDelete(ctx context.Context, victim runtime.Victim, m mark) error {
	err := r.client.mark(ctx, victim.Pod, victim.Message, m)
	if err == nil || apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return r.client.unlessGone(ctx, victim.Pod, err)
	}
	return r.deleteInstead(ctx, victim, err)
}

func (r *Runtime) deleteInstead(ctx context.Context, victim runtime.Victim, why error) error {
	if err := r.delete(ctx, victim, func() {}); err != nil {
		return err
	}
	r.env.Log.Warn("cannot keep an evicted pod, and deleted it", "pod", victim.Pod.String(), "error", why)
	victim.Annotate(fmt.Sprintf("It was deleted, as it could not be kept: %.300s. ", why))
	return nil
}

// confirmKept returns once the kubelet itself reports the victim as ended and Evicted, and it has no
// process, or once it is deleted. Nothing promises that a kubelet heeds a status which another wrote.
func (r *Runtime) confirmKept(ctx context.Context, victim runtime.Victim, patience time.Duration) error {
	began, marked := time.Now(), ""
	for ; ctx.Err() == nil; wait.Sleep(ctx, revivalInterval) {
		p := r.described(victim.Pod.UID)
		switch {
		case p.pod.Terminating:
			return nil
		case r.keepsVictims() && r.health.fault(podWatch) != nil:
			began = time.Now()
			continue
		case !r.keeps(p, 0):
			return nil
		}
		objection := r.objectionToKeeping(p)
		// The kubelet may have overwritten the mark with a status that it had made before.
		overwritten := !p.fate.runsOnce || !p.fate.evicted
		overdue := time.Since(began) > patience/4
		switch {
		case objection == nil:
			return nil
		case time.Since(began) > patience:
			return r.deleteInstead(ctx, victim, objection)
		case !terminal(p.phase) && (overwritten || overdue) && p.fate.version != marked:
			m := mark{annotate: true, disrupted: victim.Disrupted, fail: !p.fate.runsOnce || overdue, version: p.fate.version}
			if err := r.client.mark(ctx, victim.Pod, victim.Message, m); err == nil || apierrors.IsConflict(err) {
				marked = p.fate.version
			} else {
				wait.Sleep(ctx, nudgeInterval)
			}
		}
	}
	return ctx.Err()
}

func (r *Runtime) objectionToKeeping(p description) error {
	if !p.ended() {
		return errors.New("the kubelet did not report its end")
	}
	if !p.fate.explained() {
		return errors.New("the kubelet dropped the reason from its status")
	}
	if group, _ := openRunning(r.env.Hierarchy, r.parents()(), p.id); group != nil {
		group.Close()
		return errors.New("it still has processes")
	}
	return nil
}

// nudgeKubelet returns when the context ends. A kubelet removes the dead containers of an Evicted pod, with their
// logs, whenever its status changes (HandlePodReconcile). At its own last change it did not yet know them as dead.
func (r *Runtime) nudgeKubelet(ctx context.Context, victim runtime.Victim) {
	_ = wait.Poll(ctx, nudgeInterval, func() bool {
		if p := r.described(victim.Pod.UID); r.keeps(p, 0) && p.fate.explained() && p.phase == corev1.PodFailed {
			// A space at the end is change enough. The agent removes what is left.
			message, cut := strings.CutSuffix(cmp.Or(p.fate.message, victim.Message), " ")
			if !cut {
				message += " "
			}
			_ = r.client.mark(ctx, victim.Pod, message, mark{version: p.fate.version})
		}
		return false
	})
}
