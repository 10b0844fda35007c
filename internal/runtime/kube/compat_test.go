package kube

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/evictd/evictd/test/compat"
)

func TestReleasesVictimsAreKeptDown(t *testing.T) {
	compat.EachRelease(t, func(t *testing.T, release compat.Release) {
		dir, stored := t.TempDir(), release.Read("cluster/node/run/evictd/*/kubernetes-victims.json")
		check(t, os.WriteFile(filepath.Join(dir, "kubernetes-victims.json"), stored, 0o600))
		vs := newVictims(&Runtime{config: Config{RunDir: dir, Log: slog.Default()}}, func() bool { return false })
		vs.resume()
		var down []verdict
		for uid, v := range vs.byUID {
			if vs.keptDown(uid) {
				down = append(down, v.verdict)
			}
		}
		compat.WantWhole(t, stored, map[string]any{"data": down}, ".version")
	})
}
