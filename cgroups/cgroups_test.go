package cgroups

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
)

// fixture lays plain files out as a cgroup mount. The tests on nodes use the kernel's.
func fixture(t *testing.T, files map[string]string) Hierarchy {
	t.Helper()
	mount := t.TempDir()
	for name, content := range files {
		path := filepath.Join(mount, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	hierarchy, err := Detect(mount)
	if err != nil {
		t.Fatal(err)
	}
	return hierarchy
}

func open(t *testing.T, hierarchy Hierarchy, path string) *Group {
	t.Helper()
	group, err := hierarchy.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(group.Close)
	return group
}

func TestDetect(t *testing.T) {
	for want, files := range map[Mode]map[string]string{
		V2:     {"cgroup.controllers": ""},
		Hybrid: {"unified/cgroup.controllers": "", "memory/cgroup.procs": ""},
		V1:     {"memory/cgroup.procs": ""},
	} {
		if got := fixture(t, files).Mode(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if _, err := Detect(t.TempDir()); err == nil {
		t.Error("found cgroups in an empty directory")
	}
}

func TestMemoryOnEachVersion(t *testing.T) {
	v1 := fixture(t, map[string]string{
		"memory/cgroup.procs":            "",
		"memory/a/memory.usage_in_bytes": "1000\n",
		"memory/a/memory.limit_in_bytes": "9223372036854771712\n",
		"memory/a/memory.stat":           "inactive_file 1\ntotal_rss 500\ntotal_shmem 70\ntotal_inactive_file 100\ntotal_active_file 300\n",
	})
	const v2Stat = "anon 500\nfile 470\nshmem 70\ninactive_file 100\nactive_file 300\nslab_reclaimable 20\n"
	v2 := fixture(t, map[string]string{
		"cgroup.controllers": "", "memory.stat": v2Stat, "a/memory.current": "1000\n", "a/memory.max": "4096\n", "a/memory.stat": v2Stat,
	})
	for name, c := range map[string]struct {
		group                            *Group
		unreclaimable, workingSet, limit int64
	}{
		"v1":      {open(t, v1, "/a"), 600, 900, Unlimited},
		"v2":      {open(t, v2, "/a"), 580, 900, 4096},
		"v2 root": {open(t, v2, "/"), 570, 870, Unlimited},
	} {
		memory, err := c.group.Memory()
		limit, limitErr := c.group.MemoryLimit()
		if err != nil || limitErr != nil || memory.Unreclaimable() != c.unreclaimable || memory.WorkingSet() != c.workingSet || limit != c.limit {
			t.Errorf("%s: %+v, %v; limit %d, %v", name, memory, err, limit, limitErr)
		}
	}
}

func TestGroupThatWasRemovedIsAnErrorNotZeroAndItsSuccessorIsNotTaken(t *testing.T) {
	hierarchy := fixture(t, map[string]string{"cgroup.controllers": "", "a/memory.current": "1\n", "a/memory.stat": "inactive_file 0\n"})
	group, directory := open(t, hierarchy, "/a"), filepath.Join(hierarchy.mount, "a")
	if err := errors.Join(os.RemoveAll(directory), os.Mkdir(directory, 0o755), os.WriteFile(directory+"/cgroup.procs", []byte("77\n"), 0o644)); err != nil {
		t.Fatal(err)
	}
	if memory, err := group.Memory(); !Gone(err) {
		t.Errorf("memory %+v, %v", memory, err)
	}
	if processes, err := group.Processes(); err != nil || len(processes) > 0 {
		t.Errorf("processes %v, %v", processes, err)
	}
	if err := group.Remove(); err != nil || !slices.Equal(hierarchy.Children("/"), []string{"/a"}) {
		t.Errorf("removal: %v, leaving %q", err, hierarchy.Children("/"))
	}
}

func TestGroupWithAVitalProcessIsNeitherKilledNorFrozen(t *testing.T) {
	for _, pid := range []int{1, os.Getpid()} {
		hierarchy := fixture(t, map[string]string{
			"cgroup.controllers": "", "a/cgroup.procs": "", "a/cgroup.kill": "", "a/cgroup.freeze": "", "a/b/cgroup.procs": strconv.Itoa(pid),
		})
		group := open(t, hierarchy, "/a")
		for _, err := range []error{group.Kill(t.Context()), group.Signal(0), group.Freeze()} {
			if !errors.Is(err, errVital) {
				t.Errorf("with process %d: %v", pid, err)
			}
		}
	}
}

func TestOOMKillsOnV1AreByDescendant(t *testing.T) {
	group := open(t, fixture(t, map[string]string{
		"memory/cgroup.procs": "", "memory/memory.oom_control": "oom_kill_disable 0\noom_kill 1\n", "memory/a/memory.oom_control": "oom_kill 2\n",
	}), "/")
	if kills, err := group.OOMKills(); err != nil || !maps.Equal(kills, map[string]int64{".": 1, "a": 2}) {
		t.Errorf("%v, %v", kills, err)
	}
}
