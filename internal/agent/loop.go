package agent

import (
	"context"
	"slices"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/metrics"
	"github.com/evictd/evictd/internal/recording"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

// firstReadingPatience is how long the first Step waits for the filesystems and the
// runtimes, so that it does not take them to be unknown or empty.
const firstReadingPatience = 250 * time.Millisecond

// firstListPatience is how long a choice of victim waits for the runtimes after the start.
const firstListPatience = 10 * time.Second

// calmPeriod is how long readings alone stand in for Steps on a healthy node.
const calmPeriod = 2 * time.Second

// view is the outcome of the last Step, for everything outside the loop.
type view struct {
	at       stats.Instant
	decision eviction.Decision
	state    eviction.State
	evicting []string
	idle     []metrics.Idle
	// ready means that every source has answered or failed.
	ready bool
}

// loop holds what only the loop's goroutine touches.
type loop struct {
	*agent
	began     stats.Instant
	state     eviction.State
	revision  uint64
	pods      []pod.Pod
	pending   []eviction.Outcome
	requested []eviction.Request
	// unthawed has the UIDs of the pods whose thaw failed, to be tried at each turn.
	unthawed []string
	idle     []metrics.Idle
	narrator narrator
	ready    bool
	// glanced is the summary of the last glance, kept for its memory.
	glanced stats.Summary
}

func newLoop(a *agent, state eviction.State) *loop {
	return &loop{agent: a, began: stats.Now(), state: state, narrator: newNarrator(a.Log.Logger, a.publish)}
}

// run turns until the context ends, calling started once there is a view.
func (l *loop) run(ctx context.Context, started func()) {
	rehearse()
	l.provider.Refresh()
	for patience := time.After(firstReadingPatience); patience != nil && !l.allAnswered(); {
		select {
		case <-l.wake:
		case <-l.read:
		case <-l.poke:
			l.provider.Refresh()
		case <-patience:
			patience = nil
		}
	}
	due := stats.Now().Add(l.turn(ctx))
	started()
	defer l.ledger.checkpoint(&l.state)

	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		timer.Reset(due.Sub(stats.Now()))
		news := true
		select {
		case <-ctx.Done():
			return
		case outcome := <-l.outcomes:
			l.pending = append(l.pending, outcome)
		case request := <-l.requests:
			l.requested = append(l.requested, request)
		case <-l.poke:
			due = 0
		case <-l.wake:
		case <-l.read:
			news = false
		case <-timer.C:
			news = false
		}
		// Only time brings new readings, or each statfs would set off the next.
		refresh := stats.Now() >= due
		if refresh {
			l.provider.Refresh()
			l.metrics.Readings.Inc()
		}
		pause, calm := l.glance()
		if news || !calm {
			pause = l.turn(ctx)
		}
		if next := stats.Now().Add(pause); refresh || next < due {
			due = next
		}
	}
}

// glance looks at the readings without a Step, which is enough while the node is calm.
func (l *loop) glance() (pause time.Duration, calm bool) {
	last := l.view.Load()
	if !last.decision.Calm || !last.ready || len(l.unthawed) > 0 || stats.Now().Sub(last.at) >= calmPeriod {
		return 0, false
	}
	l.provider.Update(&l.glanced)
	l.discountReserves(&l.glanced)
	return eviction.StillCalm(l.current.Load().policy, &l.glanced, stats.Now())
}

// turn makes one Step, starts what it asks for, and returns the pause until the next.
func (l *loop) turn(ctx context.Context) time.Duration {
	morePods := stats.Now().Sub(l.began) < firstListPatience && l.awaitsFollower()
	l.followRoster()
	input := eviction.Input{
		Summary: l.summary(), Now: stats.Now(), Pods: l.pods, MorePods: morePods,
		Garbage: l.mayHaveGarbage(), Outcomes: l.pending, Requests: l.requested,
	}
	var decision eviction.Decision
	// A reload between the Step and its actions must not make a pretended eviction real.
	current, before := l.current.Load(), l.state
	policy := current.policy
	l.state, decision = eviction.Step(policy, before, input)
	l.pending, l.requested = nil, nil

	l.ready = l.ready || l.allAnswered()
	wasIdle := l.idle
	l.idle = idleAfter(wasIdle, decision)
	l.view.Store(&view{at: input.Now, decision: decision, state: l.state, evicting: l.state.Evicting(), idle: l.idle, ready: l.ready})
	for _, observe := range l.observers {
		observe(decision)
	}
	// Telling may start a hook, so it follows the acting. Causes are told before their effects.
	announcements := l.act(ctx, decision.Actions, policy.DryRun)
	changed := l.narrator.tellOnsets(decision)
	for _, announce := range announcements {
		announce()
	}
	l.record(current, before, input, decision)
	l.measure(decision.Measure)
	for _, finished := range decision.Finished {
		l.finish(finished)
	}

	changed = l.narrator.tell(decision, wasIdle) || changed
	l.narrator.tellSources(l.sources())
	l.ledger.checkpointIfDue(&l.state, input.Now, decision, changed)
	l.manager.turned(l.view.Load())
	return decision.Next
}

func (l *loop) record(current *configuration, before eviction.State, input eviction.Input, decision eviction.Decision) {
	path := l.recorder.Add(recording.Step{Settings: current.recorded, State: before, Input: input, Decision: decision})
	for _, action := range decision.Actions {
		if action.Reason != nil {
			l.ledger.link(action.Pod.UID, path, pressureSince(action, decision.Conditions))
		}
	}
}

func (l *loop) followRoster() {
	revision := l.roster.Revision()
	if revision == l.revision {
		return
	}
	entries := l.roster.List()
	l.revision, l.pods = revision, podsOf(entries)
	for _, entry := range entries {
		l.imageUsed(entry.Images...)
	}
	l.provider.Track(targetsOf(entries))
}

func podsOf(entries []runtime.Entry) []pod.Pod {
	pods := make([]pod.Pod, len(entries))
	for i, entry := range entries {
		pods[i] = entry.Pod
	}
	return pods
}

func targetsOf(entries []runtime.Entry) []stats.Target {
	targets := make([]stats.Target, len(entries))
	for i, entry := range entries {
		targets[i] = entry.Target
	}
	return targets
}

func (l *loop) measure(requests []eviction.Measurement) {
	for _, request := range requests {
		if request.Resource == eviction.Memory || request.Resource == eviction.PIDs {
			l.provider.MeasureCgroups(request.MaxAge)
		} else {
			l.provider.MeasureDisk(request.UID, request.MaxAge)
		}
		if l.systemd != nil && request.UID == "" && request.MaxAge < time.Second {
			l.systemd.Hurry()
		}
	}
}

func (l *loop) allAnswered() bool {
	if l.awaitsFollower() {
		return false
	}
	sources := l.provider.Sources()
	layout, _ := l.imageLayout()
	return !slices.ContainsFunc(l.provider.Summary().Filesystems, func(f stats.Filesystem) bool {
		answered, _ := answer(f, sources)
		// A runtime that is down cannot say where its filesystems are.
		return !answered && (f.Path != "" || layout.Images != "")
	})
}
