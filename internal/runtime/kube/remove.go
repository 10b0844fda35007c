package kube

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/cri"
	"github.com/evictd/evictd/internal/sys/wait"
)

// kubeletHeadStart covers the second between two relists of the kubelet's PLEG. The kubelet
// removes the containers' logs too, which the agent cannot.
const kubeletHeadStart = 2 * time.Second

// Remove implements [runtime.Runtime]. It waits until the kubelet has cleared the pod's storage away,
// and deletes a pod that was to be kept if that or its status fails.
func (r *Runtime) Remove(ctx context.Context, victim runtime.Victim) error {
	sandboxes := r.sandboxesOf(victim.Pod.UID) // The kubelet may soon remove them.
	r.unlist(victim.Pod.UID)
	ctx, cancel := context.WithCancel(ctx)
	removed := make(chan error, 1)
	go func() { removed <- r.removeLeftContainers(ctx, victim) }()
	err := r.confirmKept(ctx, victim, keepTimeout)
	if err == nil {
		err = r.awaitCleared(ctx, victim)
	}
	cancel()
	if removeErr := <-removed; err != nil {
		return errors.Join(err, removeErr)
	}
	if sandboxes = slices.Concat(sandboxes, r.sandboxesOf(victim.Pod.UID)); len(sandboxes) > 0 {
		cri.KillAbandonedShims(sandboxes)
	}
	return nil
}

func (r *Runtime) sandboxesOf(uid string) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.files[uid].sandboxes
}

func (r *Runtime) awaitCleared(ctx context.Context, victim runtime.Victim) error {
	kept := func() bool { return r.keeps(r.described(victim.Pod.UID), 0) }
	err := cri.AwaitCleared(ctx, slices.Clone(victim.Paths))
	if err == nil && kept() { // The paths lack a layer that was too new to be known.
		err = r.cri.AwaitNoContainers(ctx, victim.Pod.UID)
	}
	if err != nil && ctx.Err() == nil && kept() {
		return errors.Join(err, r.deleteInstead(ctx, victim, err))
	}
	return err
}

// removeLeftContainers makes up for a kubelet that saw a victim's containers end before it had
// dealt with the eviction, and so keeps them until its next collection, up to a minute later.
// It waits for the pod's last status, which the kubelet takes from those containers.
func (r *Runtime) removeLeftContainers(ctx context.Context, victim runtime.Victim) error {
	if wait.Poll(ctx, revivalInterval, func() bool { return !r.active(victim.Pod.UID) }) != nil {
		return nil
	}
	headStart, cancel := context.WithTimeout(ctx, kubeletHeadStart)
	defer cancel()
	if r.nudgeKubelet(headStart, victim); ctx.Err() != nil {
		return nil
	}
	return r.cri.RemoveDeadContainers(ctx, victim.Pod.UID)
}
