package kube

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictd/evictd/cgroups"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestPodIsFoundUnderEachDriver(t *testing.T) {
	for _, c := range []struct{ node, cgroup string }{
		{"/", "/kubepods/pod6f-1c"},
		{"/", "/kubelet/kubepods/besteffort/pod6f-1c"},
		{"/n[1]", "/n[1]/kubepods/burstable/pod6f-1c"},
		{"/", "/kubepods.slice/kubepods-pod6f_1c.slice"},
		{"/", "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod6f_1c.slice"},
		{"/", "/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-besteffort.slice/kubelet-kubepods-besteffort-pod6f_1c.slice"},
	} {
		mount := t.TempDir()
		check(t, os.MkdirAll(mount+c.cgroup, 0o700))
		check(t, os.WriteFile(mount+"/cgroup.controllers", nil, 0o600))
		for dir := c.cgroup; dir != "/"; dir = filepath.Dir(dir) {
			check(t, os.WriteFile(mount+dir+"/cgroup.procs", []byte("42\n"), 0o600))
			check(t, os.WriteFile(mount+dir+"/cgroup.events", []byte("populated 1\n"), 0o600))
		}
		hierarchy, err := cgroups.Detect(mount)
		check(t, err)
		parents := podParents(hierarchy, c.node)
		group, _ := openRunning(hierarchy, parents, "6f-1c")
		if group == nil || group.Path() != c.cgroup {
			t.Fatalf("%s is not found under %v", c.cgroup, parents)
		}
		group.Close()
		for _, id := range []string{"6f", "", "6f-1c/..", "x/../.."} {
			if group, _ := openRunning(hierarchy, parents, id); group != nil {
				t.Errorf("the ID %q leads to %s", id, group.Path())
			}
		}
	}
}

func TestProtectionNeedsTheNamespace(t *testing.T) {
	for value, want := range map[string]bool{"true": true, "": true, "yes please": true, "false": false} {
		d := describe(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Annotations: map[string]string{protectedAnnotation: value}}})
		if d.protected([]string{"sh*"}) != want || d.protected([]string{"other"}) || d.protected(nil) {
			t.Errorf("%q should protect in its namespace alone: %v", value, want)
		}
	}
}

func TestUnknownOpensTheNodeAndUnreadLeavesIt(t *testing.T) {
	current := []corev1.Taint{{Key: "theirs"}, {Key: "evictd/disk-pressure"}, {Key: "evictd/pid-pressure"}}
	s := nodeState{statuses: [...]corev1.ConditionStatus{"", corev1.ConditionUnknown, ""}}
	if taints, differ := s.taints(current); !differ || !slices.Equal(taints, []corev1.Taint{current[0], current[2]}) {
		t.Errorf("the taints are %v", taints)
	}
	if changed := s.conditions(nil); len(changed) != 1 || changed[0].Type != "EvictdDiskPressure" || changed[0].Status != corev1.ConditionUnknown {
		t.Errorf("the conditions are %v", changed)
	}
}
