package runtime

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/evictd/evictd/cgroups"
)

const departedKept = 16

// Store has the live pods of every runtime. It is safe for concurrent use.
type Store struct {
	changed func()

	mu       sync.Mutex
	entries  map[string]Entry
	departed []Entry
	revision uint64
}

// NewStore returns an empty store that calls changed after each change.
func NewStore(changed func()) *Store {
	return &Store{changed: changed, entries: map[string]Entry{}}
}

// Delete removes an entry.
func (s *Store) Delete(uid string) {
	s.edit(func() {
		if entry, ok := s.entries[uid]; ok {
			s.departed = append(s.departed[max(len(s.departed)+1-departedKept, 0):], entry)
			delete(s.entries, uid)
		}
	})
}

// Departed returns the last few entries to be deleted, since news of a pod's death
// may come after it has gone.
func (s *Store) Departed() []Entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.departed)
}

func (s *Store) edit(change func()) {
	s.mu.Lock()
	change()
	s.revision++
	s.mu.Unlock()
	s.changed()
}

// Get returns the entry of a pod.
func (s *Store) Get(uid string) (Entry, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	entry, ok := s.entries[uid]
	return entry, ok
}

// Revision differs after any change.
func (s *Store) Revision() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.revision
}

// List returns the entries by namespace and name. A pod that two runtimes have entered
// is there once, as the one of higher precedence describes it.
func (s *Store) List() []Entry {
	s.mu.Lock()
	entries := slices.Collect(maps.Values(s.entries))
	s.mu.Unlock()
	entries = withoutDoubles(entries)
	slices.SortFunc(entries, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Pod.Namespace, b.Pod.Namespace), cmp.Compare(a.Pod.Name, b.Pod.Name), cmp.Compare(a.Pod.UID, b.Pod.UID))
	})
	return entries
}

func withoutDoubles(entries []Entry) []Entry {
	best := make(map[string]int, len(entries))
	for _, entry := range entries {
		for _, group := range entry.Target.Cgroups {
			best[group.Path()] = max(best[group.Path()], entry.Instance.Precedence)
		}
	}
	return slices.DeleteFunc(entries, func(entry Entry) bool {
		return slices.ContainsFunc(entry.Target.Cgroups, func(group *cgroups.Group) bool { return best[group.Path()] > entry.Instance.Precedence })
	})
}
