package journal

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evictd/evictd/pod"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	check(t, os.WriteFile(path, []byte(text), 0o600))
}

func wantAside(t *testing.T, path, text string) {
	t.Helper()
	if aside, _ := filepath.Glob(path + ".corrupt-*"); len(aside) != 1 || read(t, aside[0]) != text {
		t.Errorf("set aside %q, want one file as it was found", aside)
	}
}

func wantUIDs(t *testing.T, records []Record, want ...string) {
	t.Helper()
	if !slices.EqualFunc(records, want, func(r Record, uid string) bool { return r.UID == uid }) {
		t.Errorf("the records are %v, want those of %q", records, want)
	}
}

func open(dir string) *History { return OpenHistory(dir, slog.New(slog.DiscardHandler)) }

func evicted(uid string) Record {
	return Record{Time: time.Unix(1e9, 0).UTC(), Action: Evict, Ref: pod.Ref{UID: uid}}
}

func TestVersion1HistoryLosesNothing(t *testing.T) {
	dir, fixture := t.TempDir(), read(t, "testdata/history-v1.jsonl")
	write(t, dir+"/history.jsonl", fixture)
	h := open(dir)
	wantUIDs(t, h.Records(), "uid-1", "uid-2")
	check(t, h.file.rewrite(h.Records()))
	rewritten := strings.Split(read(t, h.file.path), "\n")
	for i, line := range slices.Collect(strings.Lines(fixture)) {
		wantHeld(t, rewritten[i], line)
	}
}

func TestEvictionIsOnlyARealOne(t *testing.T) {
	h := open(t.TempDir())
	pretended, removed := evicted("pretended"), evicted("removed")
	pretended.DryRun, removed.Action = true, RemoveContainer
	for _, record := range []Record{evicted("real"), pretended, removed, evicted("real")} {
		h.Add(record)
		if _, found := h.Eviction(record.UID); found != (record.UID == "real") {
			t.Errorf("%s: found is %t", record.UID, found)
		}
	}
	wantUIDs(t, h.Records(), "real", "pretended", "removed")
}

func TestHistoryIsBoundedAndCompacted(t *testing.T) {
	const batch, total = 100, 3 * Capacity
	dir := t.TempDir()
	h := open(dir)
	for i := range total {
		h.Add(evicted(fmt.Sprint(i)))
		if i%batch != batch-1 {
			continue
		}
		check(t, h.save())
		if lines := strings.Count(read(t, h.file.path), "\n"); lines > Capacity+Capacity/4 || lines < min(i+1, Capacity) {
			t.Fatalf("%d lines after %d records", lines, i+1)
		}
	}
	for _, records := range [][]Record{h.Records(), open(dir).Records()} {
		if len(records) != Capacity {
			t.Fatalf("%d records", len(records))
		}
		wantUIDs(t, []Record{records[0], records[Capacity-1]}, fmt.Sprint(total-Capacity), fmt.Sprint(total-1))
	}
}

func TestDamagedHistoryKeepsItsReadableRecords(t *testing.T) {
	lines := slices.Collect(strings.Lines(read(t, "testdata/history-v1.jsonl")))
	for name, text := range map[string]string{
		"torn last line": lines[0] + lines[1] + lines[1][:50],
		"zeros":          lines[0] + "\x00\x00\x00\n" + lines[1],
		"later version":  lines[0] + `{"version":2}` + "\n" + lines[1],
		"endless line":   lines[0] + lines[1] + strings.Repeat("x", 2*maxLine),
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			write(t, dir+"/history.jsonl", text)
			h := open(dir)
			h.Add(evicted("new"))
			check(t, h.save())
			h = open(dir)
			check(t, h.save())
			wantUIDs(t, h.Records(), "uid-1", "uid-2", "new")
			wantAside(t, h.file.path, text)
		})
	}
}

func TestFileThatChangedIsNotAppendedTo(t *testing.T) {
	for name, change := range map[string]func(path string) error{
		"removed": os.Remove,
		"torn":    func(path string) error { return os.Truncate(path, 10) },
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			h := open(dir)
			h.Add(evicted("a"))
			check(t, errors.Join(h.save(), change(h.file.path)))
			h.Add(evicted("b"))
			check(t, h.save())
			wantUIDs(t, open(dir).Records(), "a", "b")
		})
	}
}

func TestFailedWriteIsTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		h := open(dir)
		check(t, os.Symlink("missing/file", h.file.path))
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		go h.Run(ctx)
		h.Add(evicted("a"))
		h.Add(evicted("b"))
		synctest.Wait()
		if h.Check() == nil {
			t.Error("no error from a file that cannot be made")
		}
		wantUIDs(t, h.Unsaved(10), "a", "b")
		wantUIDs(t, h.Unsaved(1), "b")

		check(t, os.Remove(h.file.path))
		time.Sleep(retryInterval)
		synctest.Wait()
		check(t, h.Check())
		wantUIDs(t, h.Unsaved(10))
		wantUIDs(t, open(dir).Records(), "a", "b")
	})
}

func TestFloodOfRemovalsLeavesTheEvictions(t *testing.T) {
	for _, batch := range []int{275, 550} {
		dir := t.TempDir()
		h := open(dir)
		for i := range 600 {
			h.Add(evicted(fmt.Sprint(i)))
		}
		check(t, h.save())
		for i := range 1100 {
			if h.Add(Record{Action: RemoveImage, Ref: pod.Ref{UID: fmt.Sprint(i)}}); (i+1)%batch != 0 {
				continue
			}
			check(t, h.save())
			if !slices.EqualFunc(open(dir).Records(), h.Records(), Record.Same) {
				t.Fatalf("the file differs after %d removals in batches of %d", i+1, batch)
			}
		}
		records := h.Records()
		wantUIDs(t, []Record{records[0], records[499], records[500], records[len(records)-1]}, "100", "599", "600", "1099")
	}
}
