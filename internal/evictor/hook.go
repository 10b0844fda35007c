package evictor

import (
	"context"
	"slices"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/events"
	"github.com/evictd/evictd/internal/hooks"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/runtime"
)

const (
	// hookSlots is how many before-eviction hooks run at once for evictions that any user can bring about.
	hookSlots = 8
	// pidsGiven is how many of a victim's processes a hook is told of.
	pidsGiven = 1024
)

// awaitHook calls the before-eviction hook, and then waits for the core, which alone ends the phase.
func (x nodeExecutor) awaitHook(ctx context.Context, r *record) (Phase, error) {
	status := x.callHook(ctx, r)
	x.update(ctx, func() {
		x.outcomes = append(x.outcomes, eviction.Outcome{Kind: eviction.HookEnded, UID: r.UID, Hook: status})
	})
	x.Wake.Send()
	<-ctx.Done()
	return BeforeEviction, ctx.Err()
}

func (x nodeExecutor) callHook(ctx context.Context, r *record) eviction.HookStatus {
	all := x.Hooks()
	i := slices.IndexFunc(all, hooks.Hook.PrecedesEviction)
	if i < 0 { // A reload has just removed it.
		return eviction.HookSkipped
	}
	ctx, cancel := context.WithTimeout(ctx, all[i].Timeout)
	defer cancel()
	x.await(ctx, func() bool { return r.announced })
	now := x.read(r)
	if journal.CauseOf(now.Signal) != journal.CauseNode {
		select {
		case x.hookSlots <- struct{}{}:
			defer func() { <-x.hookSlots }()
		case <-ctx.Done():
			x.Log.Warn("the before-eviction hook had no turn for a pod, as it was busy with others", "pod", now.String())
		}
	}
	entry, listed, err := x.candidate(now.UID)
	if !listed || err != nil || entry.Recheck != nil && entry.Recheck() != nil || ctx.Err() != nil {
		return eviction.HookSkipped
	}
	event := events.Of(events.BeforeEviction, now.Record)
	event.Victim = describeVictim(entry)
	return x.CallHook(ctx, all[i], event)
}

func describeVictim(entry runtime.Entry) *events.Victim {
	victim := &events.Victim{Runtime: entry.Instance.Name, ID: entry.Handle.ID, Cgroups: []string{}, PIDs: []int{}}
	for _, group := range entry.Target.Cgroups {
		frozen, _ := group.Frozen() // It fails for a group that has gone.
		victim.Cgroups, victim.Frozen = append(victim.Cgroups, group.Path()), victim.Frozen || frozen
	}
	// One outside the agent's PID namespace is listed as 0, which to kill(2) means the hook itself.
	pids, _ := entry.Target.Cgroups.Processes()
	pids = slices.DeleteFunc(pids, func(pid int) bool { return pid == 0 })
	victim.PIDs = append(victim.PIDs, pids[:min(len(pids), pidsGiven)]...)
	return victim
}

// hookStatus is empty for an eviction that has had no hook to run.
func (r *record) hookStatus() eviction.HookStatus {
	if r.Reason == nil {
		return ""
	}
	return r.Reason.Hook
}

// setHookStatus copies the reason, which snapshots and events share.
func (r *record) setHookStatus(status eviction.HookStatus) {
	if r.Reason != nil && r.Reason.Hook != status {
		reason := *r.Reason
		reason.Hook, r.Reason = status, &reason
	}
}

// abandonHook notes the end of a running hook that the core has no word on, as after "evict --force".
func (r *record) abandonHook() {
	if r.hookStatus() == eviction.HookRunning {
		r.setHookStatus(eviction.HookCutShort)
		r.Message += "The before-eviction hook was cut short. "
	}
}
