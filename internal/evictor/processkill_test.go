package evictor

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/evictd/evictd/internal/runtime"
)

func TestLargestMember(t *testing.T) {
	leader := member{pid: 1, held: 600, leads: true}
	for _, test := range []struct {
		name    string
		members []member
		mayLead bool
		want    int
	}{
		{"the largest child", []member{{pid: 1, held: 5, leads: true}, {pid: 2, held: 300}, {pid: 3, held: 200}}, false, 2},
		{"a fork before its parent", []member{leader, {pid: 2, parent: 1, held: 590}}, true, 2},
		{"no stranger before a leader", []member{leader, {pid: 3, parent: 2, held: 590}}, true, 1},
		{"a leader that may go", []member{leader, {pid: 2, held: 200}}, true, 1},
		{"no child in place of a leader that may not", []member{leader, {pid: 2, held: 200}}, false, 0},
		{"all too small", []member{{pid: 2, held: 99}}, true, 0},
		{"none", nil, true, 0},
	} {
		if got, err := largestMember(test.members, 100, test.mayLead); got.pid != test.want || (err != nil) != (test.want == 0) {
			t.Errorf("%s: got process %d and %v, want %d", test.name, got.pid, err, test.want)
		}
	}
}

func TestDescribeMember(t *testing.T) {
	if m, ok := describeMember(os.Getpid(), nil); !ok || !m.leads || m.held < 1<<18 || m.name != "evictor.test" {
		t.Errorf("this process is %+v, %v", m, ok)
	}
	if m, _ := describeMember(os.Getpid(), []int{os.Getppid()}); m.leads {
		t.Error("a process leads although its parent is in the pod")
	}
	if _, ok := describeMember(-1, nil); ok {
		t.Error("a process that is not there was described")
	}
}

func TestProcessOfAnExecHasJoinedItsNamespace(t *testing.T) {
	for pids, want := range map[string]bool{"4711": false, "4711\t1": false, "4711\t21": true, "4711\t21\t1": false} {
		if got := joinedNamespace([]byte("Name:\tsh\nNSpid:\t" + pids + "\nNSpgid:\t1\n")); got != want {
			t.Errorf("NSpid %q: got %v", pids, got)
		}
	}
}

func TestWriterMustHoldWhatGrew(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "spill.0"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	for name, want := range map[string]bool{"spill.0": true, filepath.Base(filepath.Dir(file.Name())): true, "spill": false, ".": false} {
		if got := hasOpen(os.Getpid(), name); got != want {
			t.Errorf("%q: got %v", name, got)
		}
	}
}

func TestOnlyAWorkerAmongOthersGetsSIGTERM(t *testing.T) {
	leader := member{pid: 1, parent: 9, held: 5, leads: true}
	for name, c := range map[string]struct {
		members []member
		want    time.Duration
	}{
		"a leader":             {[]member{leader, {pid: 2, parent: 9, held: 300, leads: true}}, 0},
		"an init's only child": {[]member{leader, {pid: 2, parent: 1, held: 300}}, 0},
		"beside a helper":      {[]member{leader, {pid: 2, parent: 1, held: 300}, {pid: 3, parent: 1, name: "tail", held: 5}}, 0},
		"one backend of two":   {[]member{leader, {pid: 2, parent: 1, held: 300}, {pid: 3, parent: 1, held: 5}}, time.Second},
	} {
		if got, err := largestMember(c.members, 100, true); err != nil || got.grace(time.Second) != c.want {
			t.Errorf("%s has a grace of %s, and %v", name, got.grace(time.Second), err)
		}
	}
}

// ChoiceError is why chooseProcess finds no victim, for tests that need a node.
func ChoiceError(entry runtime.Entry, freeSwap bool) error {
	_, err := chooseProcess(entry, 0, freeSwap)
	return err
}
