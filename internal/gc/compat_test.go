package gc

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/evictd/evictd/test/compat"
)

func TestReleasesImageTimesOpenWhole(t *testing.T) {
	compat.EachRelease(t, func(t *testing.T, release compat.Release) {
		dir, stored := t.TempDir(), release.Read("cluster/node/var/lib/evictd/images.json")
		check(t, os.WriteFile(filepath.Join(dir, "images.json"), stored, 0o600))
		usage, err := OpenUsage(dir)
		check(t, err)
		compat.WantWhole(t, stored, map[string]any{"data": usage.all}, ".version")
	})
}
