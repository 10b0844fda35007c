package freezer

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evictd/evictd/cgroups"
)

// bench is a cgroup v2 tree of plain files, with one pod.
type bench struct {
	*Freezer
	t             *testing.T
	mount, runDir string
	group         *cgroups.Group
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	check(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)))
}

func newBench(t *testing.T) *bench {
	b := &bench{t: t, mount: t.TempDir(), runDir: t.TempDir()}
	write(t, b.mount+"/cgroup.controllers", "")
	write(t, b.mount+"/pod/cgroup.procs", "")
	b.set("0")
	hierarchy, err := cgroups.Detect(b.mount)
	check(t, err)
	b.group, err = hierarchy.Open("/pod")
	check(t, err)
	t.Cleanup(b.group.Close)
	b.Freezer = New(hierarchy, b.runDir)
	return b
}

func (b *bench) set(state string) { write(b.t, b.mount+"/pod/cgroup.freeze", state) }

// crash replaces the freezer with that of a new process, and has it thaw.
func (b *bench) crash() (thawed int, err error) {
	for _, marks := range b.frozen {
		for _, marked := range marks {
			check(b.t, marked.file.Close())
		}
	}
	b.Freezer = New(b.hierarchy, b.runDir)
	return b.ThawAll()
}

func (b *bench) want(state string, marks int) {
	b.t.Helper()
	got, err := os.ReadFile(b.mount + "/pod/cgroup.freeze")
	check(b.t, err)
	if entries, _ := os.ReadDir(b.directory); string(got) != state || len(entries) != marks {
		b.t.Errorf("cgroup.freeze is %s with the marks %v, want %s with %d", got, entries, state, marks)
	}
}

func TestFreezeAndThaw(t *testing.T) {
	b := newBench(t)
	check(t, errors.Join(b.Freeze("uid", b.group), b.Freeze("uid", b.group)))
	b.want("1", 1)
	check(t, b.Thaw("uid"))
	b.want("0", 0)
}

func TestUsersPauseIsKept(t *testing.T) {
	b := newBench(t)
	check(t, errors.Join(b.Freeze("uid", b.group), b.Thaw("uid")))
	b.set("1")
	check(t, errors.Join(b.Freeze("uid", b.group), b.Thaw("uid")))
	_, err := b.crash()
	check(t, err)
	b.want("1", 0)
}

func TestNoFreezeWithoutAMark(t *testing.T) {
	b := newBench(t)
	check(t, os.WriteFile(b.directory, nil, 0o600))
	if b.Freeze("uid", b.group) == nil {
		t.Error("no error")
	}
	b.want("0", 0)
}

func TestThawNeedsNoFile(t *testing.T) {
	b := newBench(t)
	check(t, errors.Join(b.Freeze("uid", b.group), os.RemoveAll(b.directory), b.Thaw("uid")))
	b.want("0", 0)

	check(t, errors.Join(b.Freeze("uid", b.group), os.RemoveAll(b.directory)))
	_, err := b.ThawAll()
	check(t, err)
	b.want("0", 0)
}

func TestFailedThawCanBeTriedAgain(t *testing.T) {
	b := newBench(t)
	file := b.mount + "/pod/cgroup.freeze"
	check(t, errors.Join(b.Freeze("uid", b.group), os.Remove(file), os.Mkdir(file, 0o755)))
	if b.Thaw("uid") == nil {
		t.Fatal("no error")
	}
	check(t, os.Remove(file))
	b.set("1")
	check(t, b.Thaw("uid"))
	b.want("0", 0)
}

func TestVersion1MarkIsThawedAfterACrash(t *testing.T) {
	b := newBench(t)
	fixture, err := os.ReadFile("testdata/mark-v1.json")
	check(t, err)
	id, err := b.group.ID()
	check(t, err)
	b.set("1")
	write(t, filepath.Join(b.directory, "uid"+".json"), strings.Replace(string(fixture), "4242", fmt.Sprint(id), 1))
	write(t, b.directory+"/.draft-other.json", "{")
	if thawed, err := b.crash(); thawed != 1 || err != nil {
		t.Errorf("thawed %d, %v", thawed, err)
	}
	b.want("0", 0)
}

func TestLaterCgroupOfTheSameNameIsLeftAlone(t *testing.T) {
	b := newBench(t)
	check(t, errors.Join(b.Freeze("uid", b.group), os.Rename(b.mount+"/pod", b.mount+"/old")))
	b.set("1")
	_, err := b.crash()
	check(t, err)
	b.want("1", 0)
}

func TestCorruptMarkIsSetAsideAndTheRestThawed(t *testing.T) {
	b := newBench(t)
	check(t, b.Freeze("uid", b.group))
	write(t, filepath.Join(b.directory, "bad"+".json"), "{")
	write(t, filepath.Join(b.directory, "gone"+".json"), `{"version":1,"data":{"cgroup":"/gone","id":1}}`)
	if _, err := b.crash(); err == nil || !strings.Contains(err.Error(), "bad.json") {
		t.Errorf("the error is %v, want it to name the mark", err)
	}
	b.want("0", 1)
	if thawed, err := b.crash(); thawed != 0 || err != nil {
		t.Errorf("the second start thawed %d, %v", thawed, err)
	}
}

func TestLiveAgentsMarkIsLeftAlone(t *testing.T) {
	b := newBench(t)
	check(t, b.Freeze("uid", b.group))
	if thawed, err := New(b.hierarchy, b.runDir).ThawAll(); thawed != 0 || err != nil {
		t.Errorf("thawed %d, %v", thawed, err)
	}
	b.want("1", 1)
	if thawed, err := b.crash(); thawed != 1 || err != nil {
		t.Errorf("after a crash: thawed %d, %v", thawed, err)
	}
	b.want("0", 0)
}
