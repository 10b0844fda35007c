// Package logtrim tests the cutting of log files, with readers that stop where the daemons do, on real filesystems.
package logtrim

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/internal/sys/logtrim"
	"github.com/evictd/evictd/internal/sys/wait"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

const keep = 300 << 10

func TestMain(m *testing.M) { nodetest.Main(m) }

func trim(t *testing.T, l logtrim.Log, keep int64) int64 {
	t.Helper()
	freed, err := l.Trim(keep)
	nodetest.Check(t, err)
	return freed
}

// catchUp runs a mirror, if there is one, for a single round.
func catchUp(l logtrim.Log) error {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	if err := l.Mirror(ctx); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

func used(t *testing.T, path string) int64 {
	t.Helper()
	var stat unix.Stat_t
	nodetest.Check(t, unix.Stat(path, &stat))
	return stat.Blocks * 512
}

// wantFollowable reads what is written next at the offsets that the writer has counted, as Docker 23 does.
func (w *writer) wantFollowable(t *testing.T, readFile func() []byte) {
	t.Helper()
	from := w.count
	nodetest.Check(t, w.add(5000))
	text := readFile()
	if int64(len(text)) != w.count {
		t.Fatalf("the file has %d bytes, and its writer has counted %d", len(text), w.count)
	}
	lines, err := decode(w.format, text[from:])
	nodetest.Check(t, err)
	w.wantLast(t, lines)
}

func TestLastLinesSurviveWhole(t *testing.T) {
	for _, closed := range []bool{false, true} {
		t.Run(fmt.Sprint("closed=", closed), func(t *testing.T) {
			onEachKind(t, func(t *testing.T, l logtrim.Log) {
				w := startWriter(t, l, 4<<20)
				if closed {
					_ = w.Close()
				}
				before := read(t, pathOf(l))
				excess, err := l.Excess(keep)
				if err != nil || !bytes.Equal(read(t, pathOf(l)), before) {
					t.Fatalf("the estimate changed the log, or failed: %v", err)
				}
				if freed := trim(t, l, keep); freed < excess-32<<10 || freed > excess+keep+32<<10 || used(t, pathOf(l)) > 2*keep+64<<10 {
					t.Errorf("%d bytes were freed of an estimated %d, and %d are in use", freed, excess, used(t, pathOf(l)))
				}
				kept := 0
				for number := w.wantReadable(t, read(t, pathOf(l))); number < w.next; number++ {
					kept += len(encode(l.Format, lineOf(number)))
				}
				if kept > keep || kept < keep-3000 {
					t.Errorf("%d bytes of lines are left, want nearly %d", kept, keep)
				}
				if again := trim(t, l, keep); again != 0 {
					t.Errorf("a second trim freed %d bytes", again)
				}
				if !closed && l.FixedOffsets {
					w.wantFollowable(t, func() []byte { return read(t, pathOf(l)) })
				}
			})
		})
	}
}

func TestBusyWriterLosesNothing(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	onEachKind(t, func(t *testing.T, l logtrim.Log) {
		l.Directory = "/var/lib/" + t.Name() // A filesystem that can collapse.
		var w *writer
		nodetest.Check(t, n.Do(func() (err error) { w, err = openWriter(l); return err }))
		defer w.Close()
		for range 3 {
			nodetest.Check(t, w.add(2<<20))
			writing := wait.Go(func() (any, error) { return nil, w.add(2 << 20) })
			nodetest.Check(t, n.Do(func() error { _, err := l.Trim(keep); return err }))
			_, err := writing.Wait(t.Context())
			nodetest.Check(t, errors.Join(err, n.Do(func() error { return catchUp(l) })))
			if first := w.wantReadable(t, []byte(n.ReadFile(pathOf(l)))); first == 0 {
				t.Fatal("nothing was trimmed")
			}
		}
	})
}

func TestTrimOnACompletelyFullDisk(t *testing.T) {
	for _, filesystem := range []string{"ext4", "xfs", "btrfs"} {
		t.Run(filesystem, func(t *testing.T) {
			n := nodetest.New(t, node.Config{Disks: []node.Disk{{Type: filesystem, Size: 320 * node.MiB}}})
			onEachKind(t, func(t *testing.T, l logtrim.Log) {
				l.Directory = "/var/lib/logs"
				n.Run(node.Shell("rm -rf /var/lib/logs /var/lib/ballast; sync -f /var/lib"))
				var w *writer
				nodetest.Check(t, n.Do(func() (err error) { w, err = openWriter(l); return err }))
				defer w.Close()
				for range 4 { // Btrfs frees only whole extents, and a log that has grown over time has many.
					nodetest.Check(t, errors.Join(w.add(1<<20), w.Sync()))
				}
				n.Run(node.Shell("sync -f /var/lib; fallocate -l $(($(df --output=avail -B1 /var/lib | tail -1) - 4000000)) /var/lib/ballast"))
				if err := w.add(1 << 30); !errors.Is(err, syscall.ENOSPC) {
					t.Fatalf("the disk did not fill: %v", err)
				}
				nodetest.Check(t, n.Do(func() error { _, err := l.Trim(keep); return err }))
				readFile := func() []byte { return []byte(n.ReadFile(pathOf(l))) }
				w.wantReadable(t, readFile())
				// Btrfs cannot collapse, so there the count stays as the full disk left it.
				if l.FixedOffsets && filesystem != "btrfs" {
					w.wantFollowable(t, readFile)
				}
				nodetest.Check(t, w.add(2<<20))
				nodetest.Check(t, n.Do(func() error { return catchUp(l) }))
				w.wantReadable(t, readFile())
			})
		})
	}
}

func TestTearOfAnyLengthIsClosed(t *testing.T) {
	for _, length := range []int{1, 11, 300, 4090, 5000} {
		onEachKind(t, func(t *testing.T, l logtrim.Log) {
			w := startWriter(t, l, 2<<20)
			_, err := w.Write(encode(l.Format, strings.Repeat("y", 6000))[:length])
			nodetest.Check(t, err)
			trim(t, l, keep)
			nodetest.Check(t, w.add(1))
			nodetest.Check(t, catchUp(l))
			w.wantReadable(t, read(t, pathOf(l)))
		})
	}
}

func TestMirrorFollowsAndEndsWithTheWriter(t *testing.T) {
	l := logtrim.Log{Directory: t.TempDir(), Path: "id/log", Format: logtrim.JSON, FixedOffsets: true}
	w := startWriter(t, l, 2<<20)
	trim(t, l, keep)
	first := w.wantReadable(t, read(t, pathOf(l)))
	mirroring := wait.Go(func() (any, error) { return nil, l.Mirror(t.Context()) })
	// This is more than the gap, which has to move along.
	nodetest.Check(t, w.add(3<<20))
	nodetest.Eventually(t, func() error {
		if lines, _ := decode(logtrim.JSON, read(t, pathOf(l))); first+len(lines) != w.next {
			return fmt.Errorf("the copy has %d lines of %d", len(lines), w.next-first)
		}
		return nil
	})
	w.wantFollowable(t, func() []byte { return read(t, pathOf(l)) })

	nodetest.Check(t, errors.Join(w.Close(), os.Rename(pathOf(l), pathOf(l)+".1")))
	nodetest.Eventually(t, func() error { _, err := mirroring.Result(); return err })
	lines, err := decode(logtrim.JSON, read(t, pathOf(l)+".1"))
	if mirrored, _ := l.Mirrored(); err != nil || mirrored || w.wantLast(t, lines) != first {
		t.Errorf("the closed log is not an ordinary one with all lines since the trim: %v", err)
	}
}

func TestMirrorOfVersion1IsTakenOver(t *testing.T) {
	l := logtrim.Log{Directory: t.TempDir(), Path: "log", Format: logtrim.JSON, FixedOffsets: true}
	text := make([]byte, 1<<20)
	copy(text, `{"log":"","evictd":"mirror 1 0000000000000063 0000000000100000 0000000000100000 0000000000001000"}`+"\n")
	nodetest.Check(t, os.WriteFile(pathOf(l), slices.Concat(text, encode(logtrim.JSON, "last")), 0o600))
	nodetest.Check(t, l.Mirror(context.Background()))
	if lines, err := decode(logtrim.JSON, read(t, pathOf(l))); err != nil || !slices.Equal(lines, []string{"last"}) {
		t.Errorf("the log has %q: %v", lines, err)
	}
}

func TestRotatedFilesGoOldestFirst(t *testing.T) {
	l := logtrim.Log{Directory: t.TempDir(), Path: "id/log", Format: logtrim.JSON}
	w := startWriter(t, l, 2<<20)
	nodetest.Check(t, errors.Join(w.Close(), os.Rename(pathOf(l), pathOf(l)+".1")))
	current := startWriter(t, l, 0)
	current.next = w.next
	nodetest.Check(t, current.add(keep/2))
	for _, suffix := range []string{".2", ".3.gz", ".4", ".4.gz", ".old", ".02", "ger"} {
		nodetest.Check(t, os.WriteFile(pathOf(l)+suffix, []byte("text\n"), 0o600))
	}
	trim(t, l, keep)
	left, _ := filepath.Glob(pathOf(l) + "*")
	if got := strings.ReplaceAll(strings.Join(left, " "), pathOf(l), "log"); got != "log log.02 log.1 log.4 log.4.gz log.old logger" {
		t.Errorf("these are left: %s", got)
	}
	both := append(read(t, pathOf(l)+".1"), read(t, pathOf(l))...)
	if current.wantReadable(t, both); len(both) > keep+8192 || len(both) < keep-8192 {
		t.Errorf("%d bytes are left, want about %d", len(both), keep)
	}
}

func TestLineThatWasSplitIsKeptWholeOrNotAtAll(t *testing.T) {
	l := logtrim.Log{Directory: t.TempDir(), Path: "id/log", Format: logtrim.CRI}
	w := startWriter(t, l, 2<<20)
	_, err := w.WriteString(strings.Repeat("2026-01-02T03:04:05.000000000Z stdout P "+strings.Repeat("y", 8000)+"\n", 10) + string(encode(logtrim.CRI, "end")))
	nodetest.Check(t, errors.Join(err, w.add(10_000)))
	trim(t, l, 50_000)
	w.wantReadable(t, read(t, pathOf(l)))
}

func TestOnlyTheDaemonsOwnFileIsCut(t *testing.T) {
	for name, plant := range map[string]func(other logtrim.Log, name string) error{
		"link":      func(other logtrim.Log, name string) error { return os.Symlink(pathOf(other), name) },
		"hard link": func(other logtrim.Log, name string) error { return os.Link(pathOf(other), name) },
		"FIFO":      func(_ logtrim.Log, name string) error { return unix.Mkfifo(name, 0o600) },
		"linked directory": func(_ logtrim.Log, name string) error {
			return errors.Join(os.Remove(filepath.Dir(name)), os.Symlink("other", filepath.Dir(name)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			other := logtrim.Log{Directory: t.TempDir(), Path: "other/log"}
			w, l := startWriter(t, other, 2<<20), logtrim.Log{Directory: other.Directory, Path: "id/log"}
			nodetest.Check(t, os.Mkdir(filepath.Dir(pathOf(l)), 0o700))
			nodetest.Check(t, plant(other, pathOf(l)))
			if freed, _ := l.Trim(keep); freed != 0 || w.wantReadable(t, read(t, pathOf(other))) != 0 {
				t.Errorf("%d bytes were freed of another file", freed)
			}
		})
	}
}

func TestFileWithNoLinesIsLeftAlone(t *testing.T) {
	onEachKind(t, func(t *testing.T, l logtrim.Log) {
		w, junk := startWriter(t, l, 0), bytes.Repeat([]byte("z"), 2<<20)
		_, err := w.Write(junk)
		nodetest.Check(t, err)
		if _, err := l.Trim(keep); !strings.Contains(fmt.Sprint(err), "no whole line") || !bytes.Equal(read(t, pathOf(l)), junk) {
			t.Errorf("the file was changed, or the error is %v", err)
		}
	})
}
