// Package roster is where the runtimes enter their live pods for the agent.
package roster

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

const departedKept = 16

// Manager is the runtime's part in an eviction. The killing is the agent's.
type Manager interface {
	// Dismiss sees to it that the pod is not restarted, and if graceful asks it to end.
	Dismiss(ctx context.Context, uid string, graceful bool) error
	// Remove deletes what goes with a pod that has no process left.
	Remove(ctx context.Context, uid string) error
}

// Entry is a live pod.
type Entry struct {
	Pod     pod.Pod
	Target  stats.Target
	Started time.Time
	Manager Manager
	// Supervised means that something would restart the pod unless told first.
	Supervised bool
}

// Garbage is something that a runtime could remove without harm.
type Garbage struct {
	Pod    pod.Ref
	Remove func(context.Context) error
}

// Roster is safe for concurrent use.
type Roster struct {
	changed func()

	mu       sync.Mutex
	entries  map[string]Entry
	departed []Entry
	revision uint64
}

// New returns an empty roster that calls changed after each change.
func New(changed func()) *Roster {
	return &Roster{changed: changed, entries: map[string]Entry{}}
}

// Put adds or replaces an entry.
func (r *Roster) Put(entry Entry) { r.edit(func() { r.entries[entry.Pod.UID] = entry }) }

// Delete removes an entry.
func (r *Roster) Delete(uid string) {
	r.edit(func() {
		if entry, ok := r.entries[uid]; ok {
			r.departed = append(r.departed[max(len(r.departed)+1-departedKept, 0):], entry)
			delete(r.entries, uid)
		}
	})
}

// Departed returns the last few entries to be deleted, since news of a pod's death
// may come after it has gone.
func (r *Roster) Departed() []Entry {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.departed)
}

func (r *Roster) edit(change func()) {
	r.mu.Lock()
	change()
	r.revision++
	r.mu.Unlock()
	r.changed()
}

// Get returns the entry of a pod.
func (r *Roster) Get(uid string) (Entry, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	entry, ok := r.entries[uid]
	return entry, ok
}

// Revision differs after any change.
func (r *Roster) Revision() uint64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.revision
}

// List returns the entries by namespace and name.
func (r *Roster) List() []Entry {
	r.mu.Lock()
	entries := slices.Collect(maps.Values(r.entries))
	r.mu.Unlock()
	slices.SortFunc(entries, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Pod.Namespace, b.Pod.Namespace), cmp.Compare(a.Pod.Name, b.Pod.Name), cmp.Compare(a.Pod.UID, b.Pod.UID))
	})
	return entries
}
