package dirtree

import (
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestFileWithANameThatStaysIsNotFreed(t *testing.T) {
	top, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	script := exec.Command("sh", "-ec", `mkdir goes kept outside; make() { head -c $1M /dev/urandom >goes/$2; ln goes/$2 $3; }
		make 1 own goes/again; make 2 new outside; make 4 old outside; make 8 moved kept; touch -d 2001-01-01 goes/old`)
	script.Dir = top
	check(t, script.Run())

	sizer := Sizer{Since: time.Now().Add(-time.Hour)}
	for _, name := range []string{"goes", "kept"} {
		fd, stat, err := Open(top + "/" + name)
		check(t, err)
		defer unix.Close(fd)
		_, err = sizer.SizeTree(t.Context(), fd, &stat, Tree{Device: 1, Kept: name == "kept"})
		check(t, err)
	}
	if got := sizer.Shared()[1]; got.Stays.Bytes>>20 != 2+4+8 || got.Stays.Inodes != 3 || got.Borrowed>>20 != 4 {
		t.Errorf("%+v", got)
	}
}

func TestRepeatedBlocksBeyondWhatWasWrittenAreBorrowed(t *testing.T) {
	// There are two files of 10 bytes, each with a clone. One pair is in a tree that is kept.
	found := Shared{Stays: Size{Bytes: 10}, Borrowed: 20, Repeated: 20, repeatedFreed: 10}
	for _, c := range []struct{ written, stays, borrowed int64 }{{0, 20, 40}, {4, 16, 36}, {10, 10, 30}, {20, 10, 20}, {99, 10, 20}} {
		if got := found.MadeAtMost(c.written); got.Stays.Bytes != c.stays || got.Borrowed != c.borrowed {
			t.Errorf("after writing %d: %+v, want %d to stay and %d borrowed", c.written, got, c.stays, c.borrowed)
		}
	}
}
