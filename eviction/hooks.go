package eviction

import (
	"slices"
	"time"

	"github.com/evictd/evictd/stats"
)

const (
	// hookPause is the least time from the end of a signal's reclaim hook to its next run.
	hookPause = 30 * time.Second
	// hardHookPatience is how long a hook counts as garbage collection under a hard threshold.
	hardHookPatience = 2 * time.Second
)

// hookRun is the last run of a signal's reclaim hook.
type hookRun struct {
	Signal Signal        `json:"signal"`
	Pool   pool          `json:"pool"`
	Began  stats.Instant `json:"began"`
	Ended  stats.Instant `json:"ended,omitempty"`
}

// startHooks comes before any choice, since one hook may relieve several signals of a pool.
func (p *pass) startHooks(tripped []*watch) {
	// A hook that has ended the shortage may run again for the next.
	p.state.Hooks = slices.DeleteFunc(p.state.Hooks, func(run hookRun) bool {
		stillShort := slices.ContainsFunc(tripped, func(w *watch) bool { return w.pool == run.Pool })
		return run.Ended != 0 && (!p.within(hookPause, run.Ended) || !stillShort)
	})
	for _, w := range tripped {
		signal := w.Threshold.Signal
		if !p.policy.DryRun && slices.Contains(p.policy.ReclaimHooks, signal) && p.hookIndex(signal) < 0 {
			p.state.Hooks = append(p.state.Hooks, hookRun{Signal: signal, Pool: w.pool, Began: p.Now})
			p.act(Action{Kind: RunHook, Signal: signal, Target: w.target})
		}
	}
}

func (p *pass) hookIndex(signal Signal) int {
	return slices.IndexFunc(p.state.Hooks, func(run hookRun) bool { return run.Signal == signal })
}

func (p *pass) noteHookEnded(signal Signal) {
	if i := p.hookIndex(signal); i >= 0 {
		p.state.Hooks[i].Ended = p.Now
	}
}

// awaitsHook reports whether a hook may yet end the shortage. A hard threshold waits only
// on a disk that is not filling, and only briefly.
func (p *pass) awaitsHook(s *shortage) bool {
	return slices.ContainsFunc(p.state.Hooks, func(run hookRun) bool {
		patient := !s.Threshold.hard() || s.pool.Resource.onDisk() && !s.present && p.within(hardHookPatience, run.Began)
		return patient && run.Pool == s.pool && (run.Ended == 0 || s.reading.Time <= run.Ended)
	})
}
