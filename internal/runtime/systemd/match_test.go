package systemd

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/internal/runtime"
)

const localPods = "/node/evictd.slice"

// tree is a cgroup v2 hierarchy of plain files.
type tree struct {
	cgroups.Hierarchy
	t     *testing.T
	mount string
}

func newTree(t *testing.T, groups ...string) tree {
	t.Helper()
	tr := tree{t: t, mount: t.TempDir()}
	tr.write("/", "cgroup.controllers", "memory pids\n")
	for _, group := range groups {
		tr.populate(group)
	}
	var err error
	if tr.Hierarchy, err = cgroups.Detect(tr.mount); err != nil {
		t.Fatal(err)
	}
	return tr
}

// populate gives a group a process whose id is above any real one.
func (tr tree) populate(group string) {
	tr.write(group, "cgroup.procs", "5000000\n")
	tr.write(group, "cgroup.events", "populated 1\n")
}

func (tr tree) write(group, name, text string) {
	tr.t.Helper()
	if err := os.MkdirAll(filepath.Join(tr.mount, group), 0o755); err != nil {
		tr.t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(tr.mount, group, name), []byte(text), 0o600); err != nil {
		tr.t.Fatal(err)
	}
}

func TestRulesFindUnitsAndCgroups(t *testing.T) {
	tr := newTree(t,
		"/system.slice", "/system.slice/web.service", "/system.slice/web.service/worker",
		"/system.slice/system-ci.slice", "/system.slice/system-ci.slice/ci@1.service",
		`/system.slice/a\x2db.scope`, "/system.slice/_cpu.service", "/system.slice/data.mount",
		"/user.slice/user@1.service", "/user.slice/user@1.service/app.slice/inner.service",
		"/batch", "/batch/a", "/batch/a/deep", "/batch/b",
		"/node", localPods, localPods+"/pod-1.scope",
	)
	for _, test := range []struct {
		name      string
		rules     []runtime.SystemdPod
		noSystemd bool
		// want lists "name unit priority".
		want []string
	}{
		{name: "no rule"},
		{name: "one unit", rules: []runtime.SystemdPod{{Unit: "web.service"}}, want: []string{"web.service web.service 0"}},
		{name: "instance in a nested slice", rules: []runtime.SystemdPod{{Unit: "ci@*.service"}}, want: []string{"ci@1.service ci@1.service 0"}},
		{name: "name that systemd prefixed", rules: []runtime.SystemdPod{{Unit: "cpu.service"}}, want: []string{"cpu.service cpu.service 0"}},
		{name: "escaped unit", rules: []runtime.SystemdPod{{Unit: `a\x2d*.scope`}}, want: []string{`a\x2db.scope a\x2db.scope 0`}},
		{name: "escaped cgroup", rules: []runtime.SystemdPod{{Cgroup: `/system.slice/a\x2db.scope`}}, want: []string{`a\x2db.scope a\x2db.scope 0`}},
		{name: "unit of a user's systemd", rules: []runtime.SystemdPod{{Unit: "inner.service"}}},
		{name: "mount unit", rules: []runtime.SystemdPod{{Unit: "data.*"}}},
		{name: "unit without systemd", rules: []runtime.SystemdPod{{Unit: "*"}}, noSystemd: true},
		{name: "plain cgroups", rules: []runtime.SystemdPod{{Cgroup: "/batch/*"}}, want: []string{"a  0", "b  0"}},
		{name: "cgroup of a unit", rules: []runtime.SystemdPod{{Cgroup: "/system.slice/w*"}}, want: []string{"web.service web.service 0"}},
		{name: "the same without systemd", rules: []runtime.SystemdPod{{Cgroup: "/system.slice/w*"}}, noSystemd: true, want: []string{"web.service  0"}},
		{name: "first rule applies", rules: []runtime.SystemdPod{{Cgroup: "/batch/a", Priority: 1}, {Cgroup: "/batch/*", Priority: 2}}, want: []string{"a  1", "b  2"}},
		{name: "outermost is the pod", rules: []runtime.SystemdPod{{Cgroup: "/batch/a/deep"}, {Cgroup: "/batch"}}, want: []string{"batch  0"}},
		{name: "slices", rules: []runtime.SystemdPod{{Cgroup: "/*.slice"}, {Cgroup: "/*/*.slice"}}},
		{name: "local pods and their parents", rules: []runtime.SystemdPod{{Cgroup: "/node"}, {Cgroup: "/node/*/*"}, {Unit: "pod-*.scope"}}},
	} {
		t.Run(test.name, func(t *testing.T) {
			var got []string
			for _, m := range findMatches(tr.Hierarchy, test.rules, !test.noSystemd, localPods) {
				got = append(got, fmt.Sprint(m.name(), " ", m.unit, " ", m.rule.Priority))
			}
			if slices.Sort(got); !slices.Equal(got, test.want) {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestChargedDirectories(t *testing.T) {
	rule := runtime.SystemdPod{Charge: []string{"/a/%i", "/b/%n"}}
	for unit, want := range map[string][]string{
		"ci@7.service":   {"/a/7", "/b/ci@7.service"},
		"ci@a.b.service": {"/a/a.b", "/b/ci@a.b.service"},
		"web.service":    {"/b/web.service"},
		"ci@...service":  {"/b/ci@...service"},
		"":               {"/b/job"},
	} {
		if got := (match{rule: rule, cgroup: "/batch/job", unit: unit}).charged(); !slices.Equal(got, want) {
			t.Errorf("%q is charged for %q, want %q", unit, got, want)
		}
	}
}
