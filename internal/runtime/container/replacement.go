package container

import (
	"maps"
	"slices"
	"time"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/pod"
)

const (
	// replaceWindow allows for a unit's RestartSec, and for the pull of a new image.
	replaceWindow = 5 * time.Minute
	// maxEndedRuns bounds the names that are remembered.
	maxEndedRuns = 1024
)

// endedRuns has the last run that ended under each NAMESPACE/NAME.
type endedRuns map[string]endedRun

type endedRun struct {
	started, ended time.Time
	evicted        bool
}

// note may hear of a run's end and of its eviction in either order, and of both after a later run's.
func (runs endedRuns) note(ref pod.Ref, started time.Time, evicted bool) {
	last := runs[ref.String()]
	if last.started.After(started) {
		return
	}
	runs[ref.String()] = endedRun{started: started, ended: time.Now(), evicted: evicted || last.evicted && last.started.Equal(started)}
	if len(runs) > maxEndedRuns {
		delete(runs, slices.MinFunc(slices.Collect(maps.Keys(runs)), func(a, b string) int { return runs[a].ended.Compare(runs[b].ended) }))
	}
}

func (t *Tracker) noteEvicted(victim runtime.Victim) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ended.note(victim.Pod, victim.Started, true)
}

// Replaces is for [runtime.Parts]. Nothing replaces a victim, or an eviction would be undone at once.
func (t *Tracker) Replaces(candidate pod.Ref, service bool) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	last, ended := t.ended[candidate.String()]
	// The store may lag behind the end of the predecessor.
	for _, p := range t.held {
		if p.entry.Pod.String() == candidate.String() && p.entry.Handle.Started.After(last.started) {
			return true
		}
	}
	return !last.evicted && (service || ended && time.Since(last.ended) < replaceWindow)
}
