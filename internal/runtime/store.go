package runtime

import (
	"cmp"
	"slices"
	"sync"

	"github.com/evictd/evictd/cgroups"
)

const departedKept = 16

// Store has the live pods of every runtime. It is safe for concurrent use.
type Store struct {
	changed func()

	mu      sync.Mutex
	entries map[string]*Entry
	// ordered has the same entries by namespace and name. The agent's loop lists them at each change, and must not wait for a sort.
	ordered  []*Entry
	departed []Entry
	revision uint64
}

// NewStore returns an empty store that calls changed after each change.
func NewStore(changed func()) *Store {
	return &Store{changed: changed, entries: map[string]*Entry{}}
}

// Delete removes an entry.
func (s *Store) Delete(uid string) {
	s.edit(func() {
		if entry, ok := s.entries[uid]; ok {
			s.departed = append(s.departed[max(len(s.departed)+1-departedKept, 0):], *entry)
			s.remove(entry)
		}
	})
}

func (s *Store) put(entry Entry) {
	s.edit(func() {
		if earlier, ok := s.entries[entry.Pod.UID]; ok {
			s.remove(earlier)
		}
		s.entries[entry.Pod.UID], s.ordered = &entry, slices.Insert(s.ordered, s.place(&entry), &entry)
	})
}

func (s *Store) remove(entry *Entry) {
	i := s.place(entry)
	s.ordered = slices.Delete(s.ordered, i, i+1)
	delete(s.entries, entry.Pod.UID)
}

func (s *Store) place(entry *Entry) int {
	i, _ := slices.BinarySearchFunc(s.ordered, entry, func(a, b *Entry) int {
		return cmp.Or(cmp.Compare(a.Pod.Namespace, b.Pod.Namespace), cmp.Compare(a.Pod.Name, b.Pod.Name), cmp.Compare(a.Pod.UID, b.Pod.UID))
	})
	return i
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
	if entry, ok := s.entries[uid]; ok {
		return *entry, true
	}
	return Entry{}, false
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
	listed := slices.Clone(s.ordered)
	s.mu.Unlock()
	listed = withoutDoubles(listed)
	entries := slices.Grow([]Entry(nil), len(listed))
	for _, entry := range listed {
		entries = append(entries, *entry)
	}
	return entries
}

func withoutDoubles(entries []*Entry) []*Entry {
	if !slices.ContainsFunc(entries, func(entry *Entry) bool { return entry.Instance != entries[0].Instance }) {
		return entries
	}
	best := make(map[string]int, len(entries))
	for _, entry := range entries {
		for _, group := range entry.Target.Cgroups {
			best[group.Path()] = max(best[group.Path()], entry.Instance.Precedence)
		}
	}
	return slices.DeleteFunc(entries, func(entry *Entry) bool {
		return slices.ContainsFunc(entry.Target.Cgroups, func(group *cgroups.Group) bool { return best[group.Path()] > entry.Instance.Precedence })
	})
}
