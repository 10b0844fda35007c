package kube

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/wait"
)

const (
	// revivalInterval is how long a container that the kubelet restarts may run. Once the kubelet
	// has had lateRevival to hear of the deletion, it is longestInterval.
	revivalInterval = 50 * time.Millisecond
	lateRevival     = 30 * time.Second
	// killTimeout bounds one round of killing. What is left has SIGKILL pending.
	killTimeout = time.Second
	// A sandbox is the oldest of a pod's containers, and stays below these even while it starts.
	sandboxMemory = 24 << 20
	sandboxTasks  = 24
)

// keepDown returns when the kubelet has let go of the pod. Until it hears of the eviction, it
// restarts the containers by their restartPolicy.
func (r *Runtime) keepDown(ctx context.Context, victim runtime.Victim) {
	uid, parents, undeleted := victim.Pod.UID, r.parents(), time.Now()
	r.unlist(uid)
	for ctx.Err() == nil {
		if len(parents()) == 0 {
			parents = r.parents()
		}
		r.forbidStarts(uid, parents())
		if running := r.killRevived(ctx, uid, parents()); !running && !r.active(uid) {
			return
		}
		interval := revivalInterval
		if !r.deleting(uid) {
			undeleted = time.Now()
		} else if time.Since(undeleted) > lateRevival {
			interval = longestInterval
		}
		wait.Sleep(ctx, interval)
	}
}

// forbidStarts sets pids.max to 0 on a pod that shows as deleted or Failed, so that runc can start nothing in it. A sync that
// the kubelet began earlier still restarts the containers, up to a second later. The limit goes with the pod's cgroup.
// Any other pod gets none, or it could never run again if the agent went away.
func (r *Runtime) forbidStarts(uid string, parents []string) {
	r.mu.Lock()
	p := r.pods[uid]
	doomed := p != nil && (p.doomed() || p.deleted)
	r.mu.Unlock()
	if !doomed {
		return
	}
	for group := range openPodCgroups(r.env.Hierarchy, parents, uid) {
		if !group.HoldsVitalProcess() {
			_ = group.SetTaskLimit(0) // Without it, what starts is killed.
		}
		group.Close()
	}
}

// killRevived reports whether the pod had any process. It spares the sandbox: the kubelet would
// build that again at once, whereas it backs off from a container that keeps dying.
func (r *Runtime) killRevived(ctx context.Context, uid string, parents []string) (running bool) {
	hierarchy := r.env.Hierarchy
	group, _ := openRunning(hierarchy, parents, uid)
	if group == nil {
		return false
	}
	defer group.Close()
	if group.HoldsVitalProcess() {
		return true
	}
	var containers cgroups.Set
	for _, path := range hierarchy.Children(group.Path()) {
		if child, err := hierarchy.Open(path); err == nil {
			defer child.Close()
			if empty, _ := child.Empty(); !empty {
				containers = append(containers, child)
			}
		}
	}
	if len(containers) == 0 { // Some runtimes put everything in the pod's own cgroup.
		containers = cgroups.Set{group}
	}
	if i := oldest(containers); mayBeSandbox(containers[i]) {
		containers = slices.Delete(containers, i, i+1)
	}
	ctx, cancel := context.WithTimeout(ctx, killTimeout)
	defer cancel()
	_ = r.env.Evictor.Kill(ctx, uid, containers) // The next round tries again.
	return true
}

func oldest(groups cgroups.Set) (index int) {
	var lowest uint64 = math.MaxUint64
	for i, group := range groups {
		if id, err := group.ID(); err == nil && id < lowest {
			index, lowest = i, id
		}
	}
	return index
}

// mayBeSandbox goes by size, since the container runtime may be down too. Page cache counts,
// so that nothing which it spares can have grown.
func mayBeSandbox(group *cgroups.Group) bool {
	memory, _ := group.Memory()
	tasks, _ := group.Tasks()
	return memory.Usage < sandboxMemory && tasks < sandboxTasks
}
