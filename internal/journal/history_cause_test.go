package journal

import (
	"fmt"
	"log/slog"
	"slices"
	"testing"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/pod"
)

func TestWhatUsersCausePushesOutOnlyItsLike(t *testing.T) {
	dir, log := t.TempDir(), slog.New(slog.DiscardHandler)
	h := OpenHistory(dir, log)
	want := map[eviction.Signal]int{eviction.MemoryAvailable: Capacity, eviction.Manual: removalsKept, eviction.PodStorageLimit: removalsKept}
	for _, signal := range []eviction.Signal{eviction.MemoryAvailable, eviction.Manual, eviction.PodStorageLimit} {
		for i := range Capacity {
			h.Add(Record{Action: Evict, Signal: signal, Ref: pod.Ref{UID: fmt.Sprint(signal, i)}})
			if i%100 == 99 {
				if err := h.save(); err != nil {
					t.Fatal(err)
				}
			}
		}
	}
	for signal, kept := range want {
		if got := count(h.Records(), func(r Record) bool { return r.Signal == signal }); got != kept {
			t.Errorf("%d records for %s, want %d", got, signal, kept)
		}
	}
	if !slices.EqualFunc(OpenHistory(dir, log).Records(), h.Records(), Record.Same) {
		t.Error("the file holds other records")
	}
}
