package jsonfile

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestWhatIsNotARegularFileIsSetAsideAndReportedOnce(t *testing.T) {
	load := func(path string) error { _, err := Load[document](path, 1); return err }
	write := func(path string) error { return Write(path, 1, document{}) }
	for kind, plant := range map[string]func(string) error{
		"FIFO":      func(path string) error { return syscall.Mkfifo(path, 0o600) },
		"directory": func(path string) error { return os.MkdirAll(path+"/inner", 0o700) },
		"device":    func(path string) error { return os.Symlink("/dev/zero", path) },
	} {
		for _, c := range []struct {
			name string
			use  func(string) error
		}{{"file.json", load}, {"file.json", write}, {".draft-file.json", write}} {
			dir := t.TempDir()
			planted := filepath.Join(dir, c.name)
			if err := plant(planted); err != nil {
				t.Fatal(err)
			}
			err := c.use(dir + "/file.json")
			aside, _ := filepath.Glob(planted + ".corrupt-*")
			if err == nil || len(aside) != 1 || !strings.Contains(err.Error(), "not a regular file") || !strings.Contains(err.Error(), aside[0]) {
				t.Errorf("a %s as %s: %v, and set aside %q", kind, c.name, err, aside)
			}
			if err := c.use(dir + "/file.json"); err != nil {
				t.Errorf("a %s as %s, the second time: %v", kind, c.name, err)
			}
		}
	}
}

// A file either loads as something that survives a round trip, or is set aside unchanged.
func FuzzLoad(f *testing.F) {
	for _, seed := range []string{`{"version":1,"data":{"name":"a","count":2}}`, `{"version":1,"data":null}`, `{"version":2}`, `[`} {
		f.Add(seed)
	}
	path := filepath.Join(f.TempDir(), "file.json")
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := Load[document](path, 1)
		if err == nil {
			err = Write(path, 1, got)
			if again, readErr := Read[document](path, 1); again != got || errors.Join(err, readErr) != nil {
				t.Errorf("wrote %v, %v; read %v, %v", got, err, again, readErr)
			}
			return
		}
		aside, _ := filepath.Glob(path + ".corrupt-*")
		if len(aside) != 1 || got != (document{}) {
			t.Fatalf("loaded %v, %v; set aside %q", got, err, aside)
		}
		if kept, err := os.ReadFile(aside[0]); string(kept) != text || errors.Join(err, os.Remove(aside[0])) != nil {
			t.Errorf("set aside %q, %v", kept, err)
		}
	})
}
