package recording

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestFIFOInPlaceOfARecordingIsSetAside(t *testing.T) {
	path := filepath.Join(t.TempDir(), "episode.jsonl.gz")
	check(t, syscall.Mkfifo(path, 0o600))
	var log strings.Builder
	w := writer{header: Header{Format: formatName, Version: formatVersion}, log: slog.New(slog.NewTextHandler(&log, nil))}
	w.write(heldStep{path: path})
	w.save()
	w.close()
	if !strings.Contains(log.String(), "set aside as "+path) {
		t.Errorf("the log is %q", log.String())
	}
	file, err := os.Open(path)
	check(t, err)
	defer func() { check(t, file.Close()) }()
	if result, err := Replay(file, nil); err != nil || result.Steps != 1 || result.Truncated {
		t.Errorf("got %+v, %v", result, err)
	}
}
