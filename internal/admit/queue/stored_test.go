package queue

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/evictd/evictd/pod"
)

func openCopy(t *testing.T) *Queue {
	t.Helper()
	directory := t.TempDir()
	if err := os.CopyFS(directory, os.DirFS("testdata/version-1")); err != nil {
		t.Fatal(err)
	}
	return Open(Config{RunDir: directory, StateDir: directory, Log: slog.New(slog.DiscardHandler)})
}

func TestVersion1OpensWhole(t *testing.T) {
	q := openCopy(t)
	if size, _ := q.sizeOf(q.tickets[1]); size != 170<<20 {
		t.Errorf("the job is sized at %d, want its greatest peak and a sixteenth", size)
	}
	want, err := os.ReadFile(q.path())
	if err != nil {
		t.Fatal(err)
	}
	if err := os.Remove(q.path()); err != nil {
		t.Fatal(err)
	}
	q.dirty = true
	q.save()
	if got, _ := os.ReadFile(q.path()); string(got) != string(want) {
		t.Errorf("saved again as\n%swant\n%s", got, want)
	}
}

func TestSizeGoesByTheClosestLikeness(t *testing.T) {
	p := openPeaks(filepath.Join(t.TempDir(), "peaks.json"), slog.New(slog.DiscardHandler))
	keys := func(user uint32, name, command string) []string {
		all := keysOf(user, pod.Ref{Name: name, Namespace: "default"}, command)
		return all[:len(all)-1]
	}
	p.add(keys(1, "build", "small"), 16, time.Now())
	p.add(keys(1, "build", "large"), 160, time.Now())
	p.add(keys(1, "test-41", "test"), 32, time.Now())
	for _, c := range []struct {
		user          uint32
		name, command string
		want          int64
	}{{1, "build", "small", 17}, {1, "build", "new", 170}, {1, "new", "small", 17}, {1, "test-42", "new", 34}, {1, "new", "new", 0}, {2, "build", "small", 0}} {
		if got := p.size(keys(c.user, c.name, c.command)); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}

	for range peaksKept {
		p.add(keys(1, "build", "large"), 48, time.Now())
	}
	if got := p.size(keys(1, "build", "large")); got != 51 {
		t.Errorf("an old peak still counts: got %d", got)
	}
	for i := range 2 * maxKeys {
		p.add([]string{fmt.Sprint(i)}, 16, time.Unix(int64(i), 0))
	}
	if len(p.byKey) > maxKeys || p.size(keys(1, "build", "large")) == 0 {
		t.Errorf("%d keys are kept, and the latest must be among them", len(p.byKey))
	}
}
