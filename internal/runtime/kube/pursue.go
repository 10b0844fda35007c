package kube

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/internal/sys/wait"
)

const (
	// budgetPatience is how long a frozen pod waits for the answer whether it has a budget.
	budgetPatience = time.Second
	// revivalLook is how long a container that the kubelet restarts may run. Once the kubelet has
	// had lateRevival to hear of the deletion, it is longestLook.
	revivalLook = 50 * time.Millisecond
	lateRevival = 30 * time.Second
	// killPatience bounds one round of killing. What is left has SIGKILL pending.
	killPatience = time.Second
	// A sandbox is the oldest of a pod's containers, and stays below these even while it starts.
	sandboxMemory = 24 << 20
	sandboxTasks  = 24
)

// pursue returns when the pod is deleted and the kubelet has let go of it, or on a dry run.
func (vs *victims) pursue(ctx context.Context, v *victim) {
	pursuing, cancel := context.WithCancel(ctx)
	var telling sync.WaitGroup
	telling.Go(func() { vs.tell(pursuing, v) })
	for parents := vs.runtime.parents(); ctx.Err() == nil && !vs.dryRun(); {
		vs.mu.Lock()
		deleted := v.deleted
		vs.mu.Unlock()
		if len(parents()) == 0 {
			parents = vs.runtime.parents()
		}
		running := vs.killRevived(ctx, v, parents())
		if !running && !deleted.IsZero() && !vs.runtime.active(v.Pod.UID) {
			break
		}
		if !deleted.IsZero() && time.Since(deleted) > lateRevival {
			wait.Sleep(ctx, longestLook)
		}
		wait.Sleep(ctx, revivalLook)
	}
	cancel()
	telling.Wait()
	if ctx.Err() == nil {
		vs.mu.Lock()
		defer vs.mu.Unlock()
		delete(vs.byUID, v.Pod.UID)
		vs.save()
	}
}

// tell tries until the pod is deleted.
func (vs *victims) tell(ctx context.Context, v *victim) {
	c := vs.runtime.client
	if time.Now().Before(v.due) {
		_ = c.markDisrupted(ctx, v.Pod, v.Message) // It is tried again before the deletion.
		v.markDown()
		for time.Now().Before(v.due) && vs.runtime.node.closed() && vs.runtime.active(v.Pod.UID) && ctx.Err() == nil {
			wait.Sleep(ctx, firstRetry)
		}
	}
	for retry := (backoff{}); ; retry.wait(ctx) {
		first := !isClosed(v.tried)
		var asking sync.WaitGroup
		if first && v.note != nil {
			asking.Go(func() { vs.noteBudget(ctx, v) })
		}
		if v.Disrupted {
			// The pod must go even without its condition, and an outage shows in the next call.
			_ = c.markDisrupted(ctx, v.Pod, v.Message)
		}
		asking.Wait()
		err := c.deletePod(ctx, v.Pod)

		vs.mu.Lock()
		if v.err = err; err == nil {
			v.deleted = time.Now()
		}
		vs.mu.Unlock()
		if first {
			v.firstErr = err
			close(v.tried)
		} else if err == nil {
			vs.runtime.config.Log.Info("deleted a pod that was killed earlier", "pod", v.Pod.String(), "uid", v.Pod.UID)
		}
		if err == nil || ctx.Err() != nil {
			return
		}
	}
}

func (vs *victims) noteBudget(ctx context.Context, v *victim) {
	ctx, cancel := context.WithTimeout(ctx, budgetPatience)
	defer cancel()
	if objection := vs.runtime.client.budgetObjection(ctx, v.Pod); objection != "" {
		v.note(fmt.Sprintf("Its disruption budget was overridden: %.300s. ", objection))
	}
}

// killRevived reports whether the pod had any process. It spares the sandbox: the kubelet would
// build that again at once, whereas it backs off from a container that keeps dying.
func (vs *victims) killRevived(ctx context.Context, v *victim, parents []string) (running bool) {
	hierarchy := vs.runtime.config.Hierarchy
	group, _ := openRunning(hierarchy, parents, v.Pod.UID)
	if group == nil {
		return false
	}
	defer group.Close()
	if !isClosed(v.down) || group.HoldsVitalProcess() {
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
	ctx, cancel := context.WithTimeout(ctx, killPatience)
	defer cancel()
	_ = containers.Kill(ctx) // The next round tries again.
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
