package logtail

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/sys/unix"
)

func written(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "log")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func tailOf(logs ...Log) string {
	held := Hold(logs)
	defer held.Close()
	held.wanted <- true
	return <-held.tail // Not Tail, which gives up on a slow machine.
}

func TestFormats(t *testing.T) {
	docker := `{"log":"one\n","stream":"stdout"}` + "\n" + `{"log":"bro` + "\n" + `{"log":"tw"}` + "\n" + `{"log":"o\n"}` + "\n"
	cri := "2026-01-01T00:00:00Z stdout F one\nbroken\n2026-01-01T00:00:00Z stderr P tw\n2026-01-01T00:00:00Z stderr F o\n"
	for _, log := range []Log{{Path: written(t, docker), JSON: true}, {Path: written(t, cri)}} {
		if got := tailOf(log); got != "one\ntwo\n" {
			t.Errorf("%+v: got %q", log, got)
		}
	}
}

func TestTailIsBounded(t *testing.T) {
	if got := tailOf(Log{Path: written(t, strings.Repeat("t stdout F x\n", 20000))}); got != strings.Repeat("x\n", maxLines) {
		t.Errorf("short lines: got %q", got)
	}
	long := Log{Container: strings.Repeat("n", 200), Path: written(t, strings.Repeat("t stdout F "+strings.Repeat("é", 5000)+"\n", 30))}
	for _, count := range []int{1, 3, 20} {
		logs := make([]Log, count)
		for i := range logs {
			logs[i] = long
		}
		got := tailOf(logs...)
		if len(got) > MaxBytes || len(got) < MaxBytes/2 || !utf8.ValidString(got) {
			t.Errorf("%d logs: %d bytes, valid: %v", count, len(got), utf8.ValidString(got))
		}
		if headings := strings.Count(got, "==> "); count > 1 && headings != min(count, maxLogs) {
			t.Errorf("%d logs: %d headings", count, headings)
		}
	}
}

func TestOnlyPlainFilesAreRead(t *testing.T) {
	link, fifo := filepath.Join(t.TempDir(), "link"), filepath.Join(t.TempDir(), "fifo")
	if err := os.Symlink(written(t, "t stdout F secret\n"), link); err != nil {
		t.Fatal(err)
	}
	if err := unix.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{link, fifo, t.TempDir(), link + ".absent"} {
		if got := tailOf(Log{Path: path}); got != "" {
			t.Errorf("%s: got %q", path, got)
		}
	}
}

func FuzzTailIsBoundedText(f *testing.F) {
	f.Add([]byte("t stdout P é\nt stdout F \xff\n"), false, uint8(0))
	f.Add([]byte(`{"log":"one\n"}`+"\n{"), true, uint8(200))
	f.Fuzz(func(t *testing.T, file []byte, isJSON bool, room uint8) {
		limit := int(room) + 1
		got := lastLines(decode(file, isJSON), limit)
		if len(got) > limit || strings.Count(got, "\n") > maxLines || !utf8.ValidString(got) || got != "" && !strings.HasSuffix(got, "\n") {
			t.Errorf("within %d bytes, got %q", limit, got)
		}
	})
}
