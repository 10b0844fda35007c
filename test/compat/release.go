// Package compat holds the tree to what each release offered and stored, as docs/compatibility.md
// describes. Its own tests run the real binary, and other packages use it in a compat_test.go.
package compat

import (
	"embed"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"testing"
)

// captureEnv names the directory of the release that is being captured.
const captureEnv = "EVICTD_CAPTURE"

//go:embed testdata
var testdata embed.FS

// Release is what was captured of one release.
type Release struct {
	fs.FS
	t testing.TB
}

// EachRelease runs a subtest for each release.
func EachRelease(t *testing.T, test func(*testing.T, Release)) {
	t.Helper()
	for _, dir := range (Release{testdata, t}).Glob("testdata/*") {
		t.Run(path.Base(dir), func(t *testing.T) {
			files, err := fs.Sub(testdata, dir)
			check(t, err)
			test(t, Release{files, t})
		})
	}
}

// Glob returns the files that match. With none, a test would check nothing, so it ends.
func (r Release) Glob(pattern string) []string {
	r.t.Helper()
	names, err := fs.Glob(r.FS, pattern)
	if len(names) == 0 {
		r.t.Fatalf("nothing was captured as %s: %v", pattern, err)
	}
	return names
}

// Read returns the content of the first file that matches.
func (r Release) Read(pattern string) []byte {
	r.t.Helper()
	content, err := fs.ReadFile(r.FS, r.Glob(pattern)[0])
	check(r.t, err)
	return content
}

// keep adds a file to the release that is being captured, and reports whether there is one.
func keep(t testing.TB, name string, content []byte) bool {
	t.Helper()
	dir := os.Getenv(captureEnv)
	if dir == "" {
		return false
	}
	name = filepath.Join(dir, name)
	check(t, os.MkdirAll(filepath.Dir(name), 0o755))
	check(t, os.WriteFile(name, content, 0o644))
	return true
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
