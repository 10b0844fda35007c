package docker

import (
	"os"
	"path/filepath"
	"testing"
)

func TestPodmanServiceIsToldByItsUnit(t *testing.T) {
	bundle := t.TempDir()
	if err := os.WriteFile(filepath.Join(bundle, "config.json"), []byte(`{"annotations": {"io.container.manager": "libpod"}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	for unit, want := range map[string]bool{"": false, "web.service": true} {
		t.Setenv(podmanUnit, unit)
		got, err := Creation{id: "web", bundle: bundle, pidFile: filepath.Join(bundle, "pidfile")}.Candidate(t.Context(), "")
		if err != nil || got.Start != First || got.Service != want {
			t.Errorf("in the unit %q: got %+v, %v", unit, got, err)
		}
	}
}
