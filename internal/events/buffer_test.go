package events

import (
	"fmt"
	"slices"
	"testing"

	"github.com/evictd/evictd/eviction"
)

func names(b *Buffer, seq uint64) (names []string) {
	for next, _ := b.After(seq); len(next) > 0; next, _ = b.After(seq) {
		for _, event := range next {
			names, seq = append(names, event.Name+event.Type), event.Seq
		}
	}
	return names
}

func TestReaderResumesOrIsToldOfAGap(t *testing.T) {
	b := NewBuffer("node", 3)
	var seqs []uint64
	for i := range 5 {
		seqs = append(seqs, b.Publish(Event{Name: fmt.Sprint(i)}).Seq)
	}
	for seq, want := range map[uint64][]string{
		0: {"2", "3", "4"}, seqs[1]: {"2", "3", "4"}, seqs[3]: {"4"}, seqs[4]: nil,
		seqs[0]: {"gap", "2", "3", "4"}, seqs[4] + 1: {"gap", "2", "3", "4"},
	} {
		if got := names(b, seq); !slices.Equal(got, want) {
			t.Errorf("after %d of %d: got %q, want %q", seq, seqs, got, want)
		}
	}
	if b.Resize(1); !slices.Equal(names(b, 0), []string{"4"}) {
		t.Errorf("kept %q", names(b, 0))
	}
}

func TestWhatUsersCausePushesOutOnlyItsLike(t *testing.T) {
	for _, flood := range []Event{
		{Type: Refused}, {Type: OOMKill}, {Type: Evicted, Signal: eviction.Manual}, {Type: Evicting, Signal: eviction.PodStorageLimit},
	} {
		b := NewBuffer("node", 2)
		b.Publish(Event{Type: Condition})
		b.Publish(Event{Type: Evicted, Signal: eviction.MemoryAvailable})
		for range 100 {
			b.Publish(flood)
		}
		if got, want := names(b, 0), []string{Condition, Evicted, Gap, flood.Type, flood.Type}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// Each byte publishes an event or reads some. The reader must get every number once, in order,
// as an event or within a gap.
func FuzzReaderMissesNothingUnawares(f *testing.F) {
	f.Add([]byte{0, 1, 1, 1, 1, 1, 2, 3, 0, 3, 3, 1, 2, 2, 2, 2, 3})
	f.Fuzz(func(t *testing.T, steps []byte) {
		b := NewBuffer("node", 3)
		seq := b.Publish(Event{}).Seq
		last := seq
		read := func() (more bool) {
			next, _ := b.After(seq)
			for _, event := range next {
				if event.Seq <= seq || event.Type != Gap && event.Seq != seq+1 {
					t.Fatalf("after %d came %+v", seq, event)
				}
				seq = event.Seq
			}
			return len(next) > 0
		}
		for _, step := range steps {
			if step%4 == 3 {
				read()
			} else {
				last = b.Publish(Event{Type: []string{Condition, Refused, OOMKill}[step%4]}).Seq
			}
		}
		for more := true; more; {
			more = read()
		}
		if seq != last {
			t.Errorf("the reader stopped at %d of %d", seq, last)
		}
	})
}
