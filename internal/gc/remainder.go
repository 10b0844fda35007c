package gc

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"
)

const (
	// namesShown bounds the names of a Remainder.
	namesShown = 3
	// surveyTimeout bounds the wait for a daemon that walks every volume and layer.
	surveyTimeout = 30 * time.Second
)

// Remainder is things of one kind that nothing runs on, and that a collection left for one reason.
type Remainder struct {
	Runtime string `json:"runtime"`
	Kind    string `json:"kind"`
	// Why describes them, as in "on the keep list", and Remedy is what would take them.
	Why    string `json:"why"`
	Remedy string `json:"remedy"`
	Count  int    `json:"count"`
	// Names has those of the largest few.
	Names []string `json:"names"`
	// Size is the sum of the sizes that the runtime lists, with a shared layer in each image, or nil for none.
	Size *int64 `json:"size"`
}

// Of returns the remainder with the items counted in. Only their names and sizes matter.
func (r Remainder) Of(items []Item) Remainder {
	r.Count, r.Names = len(items), []string{}
	for _, item := range slices.SortedFunc(slices.Values(items), func(a, b Item) int { return cmp.Or(largerFirst(a.Size, b.Size), cmp.Compare(a.Name, b.Name)) }) {
		if item.Name != "" && len(r.Names) < namesShown {
			r.Names = append(r.Names, item.Name)
		}
		if item.Size != nil && *item.Size >= 0 {
			r.Size = new(min(*cmp.Or(r.Size, new(int64))+min(*item.Size, maxBytes), maxBytes))
		}
	}
	return r
}

func largerFirst(a, b *int64) int {
	unknown := new(int64(-1))
	return cmp.Compare(*cmp.Or(b, unknown), *cmp.Or(a, unknown))
}

// remainders groups the items that were spared, and adds what the store's inventory leaves out. It needs no lock, so
// pressure does not start it again. The largest come first.
func (s *sweep) remainders(ctx context.Context, items map[string]Item) []Remainder {
	type reason struct{ kind, why, remedy string }
	groups := map[reason][]Item{}
	for _, item := range items {
		if key := (reason{item.Kind, item.keep.group, item.keep.remedy}); item.Outcome == Spared && key.why != "" {
			groups[key] = append(groups[key], item)
		}
	}
	all := s.survey(ctx)
	for key, group := range groups {
		all = append(all, Remainder{Kind: key.kind, Why: key.why, Remedy: key.remedy}.Of(group))
	}
	for i := range all {
		all[i].Runtime = s.source.Name
	}
	slices.SortFunc(all, func(a, b Remainder) int {
		return cmp.Or(largerFirst(a.Size, b.Size), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Why, b.Why), cmp.Compare(a.Remedy, b.Remedy))
	})
	return all
}

// survey turns a failure into a remainder, since the collection itself has succeeded.
func (s *sweep) survey(ctx context.Context) []Remainder {
	store, ok := s.source.Store.(Surveyor)
	if !ok {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	found, err := store.Survey(ctx)
	if found = slices.DeleteFunc(found, func(r Remainder) bool { return r.Count == 0 }); err != nil {
		found = append(found, Remainder{Kind: KindRuntime, Why: fmt.Sprintf("%.300s", err), Remedy: "evictd du"}.Of(nil))
	}
	return found
}
