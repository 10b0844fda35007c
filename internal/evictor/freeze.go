package evictor

import (
	"cmp"
	"errors"
	"slices"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/events"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/pod"
)

// candidate looks a pod up afresh, since what may be touched is checked again when acting.
func (e *Evictor) candidate(uid string) (entry runtime.Entry, listed bool, err error) {
	if entry, listed = e.Pods.Get(uid); listed && !entry.Pod.Evictable() {
		err = errors.New("the pod is critical or protected")
	}
	return entry, listed, err
}

// gainersFirst puts the actions on the pods that have gained most ahead of the rest. The core lists its freezes by
// rank, so a hog of high priority would run on until every suspect was frozen.
func gainersFirst(decision eviction.Decision) []eviction.Action {
	if len(decision.Actions) < 2 {
		return decision.Actions
	}
	gained := map[string]int64{}
	for _, status := range decision.Thresholds {
		if status.Reason == nil {
			continue
		}
		for _, rank := range status.Reason.Ranking {
			if rank.Gained > gained[rank.UID] {
				gained[rank.UID] = rank.Gained
			}
		}
	}
	return slices.SortedStableFunc(slices.Values(decision.Actions), func(a, b eviction.Action) int {
		return cmp.Compare(gained[b.Pod.UID], gained[a.Pod.UID])
	})
}

// freezeOrThaw carries out the action, and returns its announcement.
func (e *Evictor) freezeOrThaw(action eviction.Action) (announce func()) {
	if action.Kind == eviction.Thaw {
		if !e.thaw(action.Pod) {
			e.unthawed = append(e.unthawed, action.Pod.UID)
		}
		return func() { e.Publish(events.Event{Type: events.Thaw}.About(action.Pod)) }
	}
	if err := e.freeze(action.Pod.UID); err != nil {
		e.update(e.life, func() {
			e.outcomes = append(e.outcomes, eviction.Outcome{Kind: eviction.FreezeFailed, UID: action.Pod.UID})
		})
		e.Wake.Send()
		return func() { e.Log.Warn("cannot freeze a pod", "pod", action.Pod.String(), "error", err) }
	}
	return func() {
		e.Publish(events.Event{Type: events.Freeze, Signal: action.Signal, Message: action.Why}.About(action.Pod))
		e.Log.Info("froze a pod", "pod", action.Pod.String(), "signal", action.Signal, "why", action.Why)
	}
}

// ThawPending reports whether a thaw has failed, and needs a Step to be tried again.
func (e *Evictor) ThawPending() bool { return len(e.unthawed) > 0 }

func (e *Evictor) freeze(uid string) error {
	entry, listed, err := e.candidate(uid)
	if !listed || err != nil {
		return err
	}
	e.Metrics.Freezes.Inc()
	return e.Freezer.Freeze(uid, entry.Target.Cgroups...)
}

func (e *Evictor) thaw(ref pod.Ref) (thawed bool) {
	err := e.Freezer.Thaw(ref.UID)
	if err != nil {
		e.Log.Error("cannot thaw a pod", "pod", ref.String(), "error", err)
	}
	return err == nil
}

// ThawAll thaws the pods that this agent, or one that has died, left frozen.
func (e *Evictor) ThawAll() {
	switch thawed, err := e.Freezer.ThawAll(); {
	case err != nil:
		e.Log.Error("cannot thaw a frozen pod", "error", err)
	case thawed > 0:
		e.Log.Info("thawed the pods that were left frozen", "pods", thawed)
	}
}
