package journal

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// Whatever is read from a file is read again after a rewrite, with no damage.
func FuzzHistoryFile(f *testing.F) {
	fixture, err := os.ReadFile("testdata/history-v1.jsonl")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(fixture))
	f.Add("\x00\n" + `{"version":1,"time":"2026-01-02T03:04:05+23:59","uid":"a"}` + "\n" + `{"version":2}`)
	f.Add(`{"version":1,"time":"2026-01-02T03:04:05+24:00"}`)
	path := filepath.Join(f.TempDir(), "history.jsonl")
	f.Fuzz(func(t *testing.T, text string) {
		write(t, path, text)
		file := historyFile{path: path}
		records, _ := file.load()
		if len(records) > min(Capacity, file.lines) {
			t.Errorf("%d records from %d lines", len(records), file.lines)
		}
		check(t, file.rewrite(records))
		again, err := (&historyFile{path: path}).load()
		if err != nil || !slices.EqualFunc(again, records, Record.Same) {
			t.Errorf("read %v, %v; wrote %v", again, err, records)
		}
	})
}
