package gc

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/distribution/reference"
)

// A name on the keep list keeps its own image, and a canonical name stays as it is.
func FuzzImageNames(f *testing.F) {
	digest := digestPrefix + strings.Repeat("a", 64)
	for _, seed := range []string{"postgres:16", "index.docker.io/library/app:1", "localhost:5000/team/app", "app@" + digest, digest} {
		f.Add(seed, "registry.example/*")
	}
	f.Fuzz(func(t *testing.T, name, pattern string) {
		image := Image{ID: digest, Names: []string{name}}
		if image.matches(pattern) && !(Image{ID: digest, Names: []string{"other", name}}).matches(pattern) {
			t.Fatalf("a second name takes %q off the keep list %q", name, pattern)
		}
		if _, err := reference.ParseNormalizedNamed(name); err != nil || strings.Contains(name, "[") {
			return
		}
		if !image.matches(name) {
			t.Fatalf("%q does not keep its own image", name)
		}
		if once := Canonical(name); Canonical(once) != once {
			t.Fatalf("%q becomes %q, and then %q", name, once, Canonical(once))
		}
	})
}

// Whatever images.json holds, the agent goes on, and writes a file that it can read.
func FuzzUsageFile(f *testing.F) {
	stored, err := os.ReadFile("testdata/images-v1.json")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(stored)
	f.Add([]byte(`{"version":1,"data":{"stores":{"docker":null},"mentions":null,"pulls":{"socket":null}}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		directory, now := t.TempDir(), time.Now()
		check(t, os.WriteFile(filepath.Join(directory, "images.json"), text, 0o600))
		usage, _ := OpenUsage(directory)
		usage.Pulls("socket").Note(now, "a", "app")
		if image := usage.observe("docker", []Image{{ID: "a"}}, now)[0]; image.FirstSeen.After(now) || image.LastUsed.After(now) {
			t.Fatalf("got a time to come: %+v", image.times)
		}
		flush(usage)
		check(t, usage.Check())
		again, err := OpenUsage(directory)
		if check(t, err); !again.Pulls("socket").Seen("a", "app") {
			t.Fatal("the pull was forgotten")
		}
	})
}
