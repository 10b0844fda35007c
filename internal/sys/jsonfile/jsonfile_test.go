package jsonfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

type document struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
}

func TestWriteReplacesTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file.json")
	if _, err := Read[document](path, 3); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gives %v", err)
	}
	for _, want := range []document{{"a long first name", 1}, {"short", 2}} {
		if err := Write(path, 3, want); err != nil {
			t.Fatal(err)
		}
		if got, err := Read[document](path, 3); got != want || err != nil {
			t.Errorf("read %v, %v; want %v", got, err, want)
		}
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file is %v, %v; want it private", info, err)
	}
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 {
		t.Errorf("the directory holds %v", entries)
	}
}

func TestFailedWriteKeepsTheOldFile(t *testing.T) {
	dir := t.TempDir()
	path, old := filepath.Join(dir, "file.json"), document{"old", 1}
	if err := Write(path, 1, old); err != nil {
		t.Fatal(err)
	}
	// Writing to this regular file fails, as on a full disk.
	if err := os.Symlink("/proc/self/clear_refs", filepath.Join(dir, ".draft-file.json")); err != nil {
		t.Fatal(err)
	}
	for name, data := range map[string]any{"full disk": document{"new", 2}, "no JSON form": make(chan int)} {
		if err := Write(path, 1, data); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
	if got, err := Read[document](path, 1); got != old || err != nil {
		t.Errorf("read %v, %v; want %v", got, err, old)
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("the directory holds %v", entries)
	}
}

func TestReadReportsDamage(t *testing.T) {
	for name, text := range map[string]string{
		"empty":         "",
		"torn":          `{"version":1,"data":{"name":"a`,
		"later version": `{"version":2,"data":{"name":"a"}}`,
		"no data":       `{"version":1}`,
		"wrong type":    `{"version":1,"data":{"name":"a","count":"many"}}`,
		"too large":     `{"version":1,"data":{"name":"` + strings.Repeat("a", maxSize) + `"}}`,
	} {
		path := filepath.Join(t.TempDir(), "file.json")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := Read[document](path, 1); got != (document{}) || err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: read %.40v, %v; want nothing, and an error that names the file", name, got, err)
		}
	}
}
