package systemd

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/evictd/evictd/internal/runtime"
)

// idleRuntime never runs, so its bus is never dialled.
type idleRuntime struct {
	*Runtime
	settings runtime.Settings
}

func (r *idleRuntime) setRules(rules []runtime.SystemdPod) {
	r.settings.SystemdPods = rules
	r.Resync()
}

func startRuntime(t *testing.T, tr tree, rules ...runtime.SystemdPod) (*idleRuntime, *runtime.Store) {
	t.Helper()
	r, pods := &idleRuntime{}, runtime.NewStore(func() {})
	env := runtime.Env{Hierarchy: tr.Hierarchy, Pods: pods, Instance: &runtime.Instance{}, Settings: func() *runtime.Settings { return &r.settings }}
	r.Runtime = &Runtime{env: env, bus: &Bus{lifetime: t.Context()}, localPods: localPods}
	t.Cleanup(func() { r.setRules(nil) })
	r.setRules(rules)
	return r, pods
}

func TestNoPatternMakesThePlumbingACandidate(t *testing.T) {
	tr := newTree(t, "/evictd.service", "/init.scope", "/system.slice/web.service", "/system.slice/ssh.service",
		"/system.slice/systemd-journald.service", "/system.slice/dbus-broker.service", "/system.slice/containerd.service",
		"/system.slice/renamed-agent.service", "/system.slice/renamed-init.service",
		"/user.slice/user-1.slice/session-3.scope", "/kubepods.slice/kubepods-pod1.slice/cri-containerd-1.scope")
	tr.write("/system.slice/renamed-agent.service", "cgroup.procs", fmt.Sprintln(os.Getpid()))
	tr.write("/system.slice/renamed-init.service", "cgroup.procs", "1\n")
	for _, rule := range []runtime.SystemdPod{{Unit: "*"}, {Cgroup: "/*/*"}} {
		_, pods := startRuntime(t, tr, rule, runtime.SystemdPod{Cgroup: "/*"}, runtime.SystemdPod{Cgroup: "/*/*/*"})
		var candidates []string
		for _, entry := range pods.List() {
			if entry.Pod.Evictable() {
				candidates = append(candidates, entry.Pod.Name)
			}
		}
		if !slices.Equal(candidates, []string{"web.service"}) {
			t.Errorf("%+v makes candidates of %q, want web.service alone", rule, candidates)
		}
	}
}

func TestPodLastsAsLongAsItsCgroup(t *testing.T) {
	const web = "/system.slice/web.service"
	tr, rule := newTree(t, web), runtime.SystemdPod{Unit: "web.service"}
	r, pods := startRuntime(t, tr, rule)
	first := pods.List()[0].Pod

	if _, again := startRuntime(t, tr, rule); again.List()[0].Pod.UID != first.UID {
		t.Error("another agent gave the pod another UID")
	}
	r.setRules([]runtime.SystemdPod{{Unit: "w*", Priority: 5}})
	if got := pods.List()[0].Pod; got.UID != first.UID || got.Priority != 5 {
		t.Errorf("after a change of rules the pod is %+v, want the same one at priority 5", got)
	}

	if err := os.Rename(filepath.Join(tr.mount, web), filepath.Join(tr.mount, "old")); err != nil {
		t.Fatal(err)
	}
	tr.populate(web)
	if r.Resync(); len(pods.List()) != 1 || pods.List()[0].Pod.UID == first.UID {
		t.Errorf("after a restart of the unit the pods are %+v, want one new one", pods.List())
	}

	tr.write(web, "cgroup.events", "populated 0\n")
	if r.Resync(); len(pods.List()) != 0 {
		t.Errorf("a cgroup with no process is a pod: %+v", pods.List())
	}
}

func TestPodThatIsOptedOutIsDroppedAtOnce(t *testing.T) {
	r, pods := startRuntime(t, newTree(t, "/batch/a", "/batch/b"), runtime.SystemdPod{Cgroup: "/batch/*"})
	r.setRules([]runtime.SystemdPod{{Cgroup: "/batch/b"}})
	if got := pods.List(); len(got) != 1 || got[0].Pod.Name != "b" {
		t.Errorf("the pods are %+v, want b alone", got)
	}
}
