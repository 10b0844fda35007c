package queue

import (
	"context"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/admit/queue/plan"
	"github.com/evictd/evictd/internal/events"
	"github.com/evictd/evictd/stats"
)

// freezeKey keeps a pause apart from the core's short freeze of the same pod.
func (m *member) freezeKey() string { return "pause-" + m.UID }

// apply needs q.mu held, as do the unexported methods below.
func (q *Queue) apply(ctx context.Context, action plan.Action, maxPause time.Duration) {
	m := q.members[action.Pod.UID]
	event := events.Event{Type: events.Resume, Signal: q.node.Memory.Signal, Message: action.Why}.About(m.entry.Pod.Ref)
	switch action.Verb {
	case plan.Evict:
		q.evict(ctx, m, q.node.Memory.Signal, "The node was low on resource: memory. "+action.Why+" ")
		return
	case plan.Pause:
		if err := q.pause(ctx, m); err != nil {
			m.ExemptUntil = q.node.Now.Add(maxPause)
			q.Log.Warn("cannot pause a pod", "pod", m.entry.Pod.String(), "error", err)
			return
		}
		event.Type = events.Pause
		q.Log.Info("paused a pod", "pod", m.entry.Pod.String(), "why", action.Why)
	case plan.Release:
		m.ExemptUntil = q.node.Now.Add(maxPause)
		fallthrough
	case plan.Resume:
		if !q.unpause(m) {
			return
		}
		q.Log.Info("resumed a pod", "pod", m.entry.Pod.String(), "why", action.Why)
	}
	q.Publish(event)
}

func (q *Queue) pause(ctx context.Context, m *member) error {
	var err error
	if m.entry.Recheck != nil {
		err = m.entry.Recheck()
	}
	if err == nil {
		err = q.Evictor.Freezer.Freeze(m.freezeKey(), m.entry.Target.Cgroups...)
	}
	if err != nil {
		_ = q.Evictor.Freezer.Thaw(m.freezeKey()) // Some of its cgroups may be frozen.
		return err
	}
	m.PausedAt = q.node.Now
	q.reclaim(ctx, m)
	return nil
}

// keepPaused freezes a pod again that the core had frozen first, and has since thawed.
func (q *Queue) keepPaused(m *member) {
	if m.Paused() && !m.Leaving {
		_ = q.Evictor.Freezer.Freeze(m.freezeKey(), m.entry.Target.Cgroups...) // The thresholds remain.
	}
}

// unpause reports whether the pod runs. A thaw that fails is tried again at the next look.
func (q *Queue) unpause(m *member) bool {
	if !m.Paused() {
		return true
	}
	m.stopReclaim()
	m.Reclaiming = false
	if err := q.Evictor.Freezer.Thaw(m.freezeKey()); err != nil {
		q.Log.Debug("cannot resume a pod", "pod", m.entry.Pod.String(), "error", err)
		return false
	}
	m.PausedAt, m.PausedFor, q.dirty = 0, m.PausedFor+stats.Now().Sub(m.PausedAt), true
	return true
}

func (q *Queue) evict(ctx context.Context, m *member, signal eviction.Signal, message string) {
	m.condemned = true
	ref := m.entry.Pod.Ref
	q.workers.Go(func() {
		if err := q.Evictor.EvictFor(ctx, ref, signal, message); err != nil && ctx.Err() == nil {
			q.Log.Warn("cannot evict a job", "pod", ref.String(), "error", err)
			q.mu.Lock()
			defer q.mu.Unlock()
			m.condemned = false
		}
	})
}

// Interrupted lets a user's job run, so that it can take the signal that it has been sent.
func (q *Queue) Interrupted(uid string, user uint32) {
	defer q.Due.Send()
	q.mu.Lock()
	defer q.mu.Unlock()
	if m := q.own(uid, user); m != nil {
		m.ExemptUntil = stats.Now().Add(m.entry.Pod.GracePeriod + time.Second)
	}
}
