package events

import (
	"fmt"
	"slices"
	"testing"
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
