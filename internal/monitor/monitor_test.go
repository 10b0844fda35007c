package monitor_test

import (
	"strings"
	"testing"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/test/fake"
)

func TestFilesystemsFollowTheRuntimeAndAreNeverGuessed(t *testing.T) {
	root, images := t.TempDir(), t.TempDir()
	for name, c := range map[string]struct {
		images, scratch bool
		layout          runtime.Layout
		// want is nodefs and imagefs. "state" stands for the state directory.
		want [2]string
	}{
		"no images":             {want: [2]string{"state", "state"}},
		"a daemon that is down": {images: true, want: [2]string{"state", ""}},
		"a daemon":              {images: true, layout: runtime.Layout{Root: root, Images: images}, want: [2]string{root, images}},
		"a daemon and scratch":  {images: true, scratch: true, layout: runtime.Layout{Root: root, Images: images}, want: [2]string{"state", images}},
	} {
		n := fake.Start(t, fake.Options{})
		n.Runtimes.All[0].Images, n.Runtimes.All[0].Scratch = c.images, c.scratch
		n.Runtime.SetStatus(runtime.Status{Layout: c.layout})
		n.Monitor.Relayout()
		for i, filesystem := range n.Monitor.Summary().Filesystems[:2] {
			if got := strings.Replace(filesystem.Path, n.Dir, "state", 1); got != c.want[i] {
				t.Errorf("%s: %s is at %q, want %q", name, filesystem.Name, got, c.want[i])
			}
		}
	}
}
