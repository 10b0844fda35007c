package eviction

import (
	"slices"

	"github.com/evictd/evictd/stats"
)

// hookRun is the last run of a signal's reclaim hook.
type hookRun struct {
	Signal Signal        `json:"signal"`
	Pool   pool          `json:"pool"`
	Began  stats.Instant `json:"began"`
	Ended  stats.Instant `json:"ended,omitempty"`
}

// startHooks comes before any choice, since one hook may relieve several signals of a pool.
func (p *pass) startHooks(tripped []*observation) {
	// A hook is not run again for longTimeout, unless its shortage has ended.
	p.state.Hooks = slices.DeleteFunc(p.state.Hooks, func(run hookRun) bool {
		stillShort := slices.ContainsFunc(tripped, func(o *observation) bool { return o.pool == run.Pool })
		return run.Ended != 0 && (!p.within(longTimeout, run.Ended) || !stillShort)
	})
	for _, o := range tripped {
		signal := o.Threshold.Signal
		if !p.policy.DryRun && slices.Contains(p.policy.ReclaimHooks, signal) && p.hookIndex(signal) < 0 {
			p.state.Hooks = append(p.state.Hooks, hookRun{Signal: signal, Pool: o.pool, Began: p.Now})
			p.act(Action{Kind: RunHook, Signal: signal, Target: o.Target})
		}
	}
}

func (p *pass) hookIndex(signal Signal) int {
	return slices.IndexFunc(p.state.Hooks, func(run hookRun) bool { return run.Signal == signal })
}

// awaitHook holds while a hook may yet end the shortage. A hard threshold waits only on a disk
// that is not filling, and only briefly.
func (s *shortage) awaitHook() verdict {
	return waitIf(slices.ContainsFunc(s.state.Hooks, func(run hookRun) bool {
		mayWait := !s.Threshold.hard() || s.pool.Resource.onDisk() && !s.falling() && s.within(2*reactionTime, run.Began)
		return mayWait && run.Pool == s.pool && (run.Ended == 0 || s.reading.Time <= run.Ended)
	}), CodeAwaitingHook, "running the reclaim hook first")
}
