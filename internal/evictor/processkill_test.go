package evictor

import (
	"os"
	"testing"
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
		{"a fork before its parent", []member{leader, {pid: 2, held: 590}}, true, 2},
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
