package cri

import (
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyARegularLogOfNoOtherContainerIsRemoved(t *testing.T) {
	dir := t.TempDir()
	at := func(name string) string { return filepath.Join(dir, name) }
	for _, err := range []error{
		os.Mkdir(at("directory"), 0o700), os.WriteFile(at("directory/behind"), nil, 0o600), os.Symlink("directory", at("linked")),
		os.WriteFile(at("target"), nil, 0o600), os.Symlink("target", at("link")),
		os.WriteFile(at("own"), nil, 0o600), os.WriteFile(at("shared"), nil, 0o600),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	var going []Container
	for _, name := range []string{"directory", "linked/behind", "link", "own", "shared", "missing", "missing/too"} {
		going = append(going, Container{ID: name, Details: Details{LogPath: at(name)}})
	}
	successor := Container{ID: "successor", Details: Details{LogPath: at("shared")}}

	if err := removeLogs(going, []Sandbox{{Containers: going}, {Containers: []Container{successor}}}); err != nil {
		t.Fatal(err)
	}
	for name, stays := range map[string]bool{"directory/behind": true, "link": true, "target": true, "shared": true, "own": false} {
		if _, err := os.Lstat(at(name)); (err == nil) != stays {
			t.Errorf("%s: want it to stay: %t, got %v", name, stays, err)
		}
	}
}

func TestNoLogGoesWhileALiveContainerIsUnread(t *testing.T) {
	log := filepath.Join(t.TempDir(), "log")
	if err := os.WriteFile(log, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	going := []Container{{ID: "old", Exited: true, Details: Details{LogPath: log}}}
	successor := Container{ID: "successor", Running: true, Details: Details{uninspected: true}}
	if err := removeLogs(going, []Sandbox{{Containers: going}, {Containers: []Container{successor}}}); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Lstat(log); err != nil {
		t.Error(err)
	}
}
