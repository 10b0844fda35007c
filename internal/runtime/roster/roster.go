// Package roster is where the runtimes enter their live pods for the agent.
package roster

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/pod"
)

const departedKept = 16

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

// List returns the entries by namespace and name. A pod that two runtimes have entered
// is there once, as the one that knows more of it describes it.
func (r *Roster) List() []Entry {
	r.mu.Lock()
	entries := slices.Collect(maps.Values(r.entries))
	r.mu.Unlock()
	entries = withoutDoubles(entries)
	slices.SortFunc(entries, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Pod.Namespace, b.Pod.Namespace), cmp.Compare(a.Pod.Name, b.Pod.Name), cmp.Compare(a.Pod.UID, b.Pod.UID))
	})
	return entries
}

// byKnowledge lists the runtimes that can see one cgroup, those that know least first.
var byKnowledge = []string{"systemd", "runc", "cri", "docker", "kubernetes"}

func withoutDoubles(entries []Entry) []Entry {
	best := make(map[string]int, len(entries))
	for _, entry := range entries {
		for _, group := range entry.Target.Cgroups {
			best[group.Path()] = max(best[group.Path()], slices.Index(byKnowledge, entry.Pod.Runtime)+1)
		}
	}
	return slices.DeleteFunc(entries, func(entry Entry) bool {
		own := slices.Index(byKnowledge, entry.Pod.Runtime) + 1
		return slices.ContainsFunc(entry.Target.Cgroups, func(group *cgroups.Group) bool { return best[group.Path()] > own })
	})
}
