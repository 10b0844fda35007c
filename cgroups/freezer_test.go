package cgroups

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// hybridUnit is /a as systemd makes it on a hybrid host, with further files.
func hybridUnit(t *testing.T, more map[string]string) Hierarchy {
	t.Helper()
	files := map[string]string{
		"unified/cgroup.controllers": "", "memory/a/cgroup.procs": "7000001\n", "unified/a/cgroup.procs": "7000001\n", "unified/a/cgroup.freeze": "0",
	}
	maps.Copy(files, more)
	return fixture(t, files)
}

func wantFile(t *testing.T, hierarchy Hierarchy, name, want string) {
	t.Helper()
	if got, err := os.ReadFile(filepath.Join(hierarchy.mount, name)); string(got) != want {
		t.Errorf("%s has %q (%v), want %q", name, got, err, want)
	}
}

func TestHybridGroupPrefersItsV1Freezer(t *testing.T) {
	hierarchy := hybridUnit(t, map[string]string{"freezer/a/freezer.state": "THAWED"})
	if err := open(t, hierarchy, "/a").Freeze(); err != nil {
		t.Fatal(err)
	}
	wantFile(t, hierarchy, "freezer/a/freezer.state", "FROZEN")
	wantFile(t, hierarchy, "unified/a/cgroup.freeze", "0")
}

// runc makes a container's freezer group a moment after systemd has made the others.
func TestFreezeInTheV2TreeIsUndoneOnceAV1FreezerHasAppeared(t *testing.T) {
	hierarchy := hybridUnit(t, map[string]string{"freezer/later/freezer.state": "THAWED", "freezer/later/freezer.self_freezing": "0"})
	if err := open(t, hierarchy, "/a").Freeze(); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(hierarchy.mount+"/freezer/later", hierarchy.mount+"/freezer/a"); err != nil {
		t.Fatal(err)
	}
	reopened := open(t, hierarchy, "/a")
	if frozen, err := reopened.Frozen(); !frozen {
		t.Errorf("it is not frozen: %v", err)
	}
	if err := reopened.Thaw(); err != nil {
		t.Fatal(err)
	}
	wantFile(t, hierarchy, "unified/a/cgroup.freeze", "0")
}

func TestV2GroupWithOtherProcessesIsNotFrozen(t *testing.T) {
	for _, onlyThere := range []string{"unified/a/shim/cgroup.procs", "memory/a/moved/cgroup.procs"} {
		hierarchy := hybridUnit(t, map[string]string{onlyThere: "7000002\n"})
		if err := open(t, hierarchy, "/a").Freeze(); err == nil || !strings.Contains(err.Error(), "process 7000002") {
			t.Errorf("with a process only in %s, the error is %v", onlyThere, err)
		}
		wantFile(t, hierarchy, "unified/a/cgroup.freeze", "0")
	}
}
