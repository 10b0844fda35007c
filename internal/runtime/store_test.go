package runtime

import (
	"slices"
	"testing"

	"github.com/evictd/evictd/pod"
)

func TestChangesAreAnnouncedAndTheListIsOrdered(t *testing.T) {
	var r *Store
	var revisions []uint64
	r = NewStore(func() { revisions = append(revisions, r.Revision()) })
	for _, ref := range []pod.Ref{
		{Namespace: "b", Name: "a", UID: "1"}, {Namespace: "a", Name: "z", UID: "3"}, {Namespace: "a", Name: "z", UID: "2"}, {UID: "gone"},
	} {
		Env{Pods: r}.Put(Entry{Pod: pod.Pod{Ref: ref}})
	}
	r.Delete("gone")

	var uids []string
	for _, entry := range r.List() {
		uids = append(uids, entry.Pod.UID)
	}
	if !slices.Equal(uids, []string{"2", "3", "1"}) || len(slices.Compact(revisions)) != 5 {
		t.Errorf("listed %q after the revisions %v", uids, revisions)
	}
}
