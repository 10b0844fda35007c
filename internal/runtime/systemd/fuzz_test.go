package systemd

import (
	"path"
	"strings"
	"testing"

	"github.com/evictd/evictd/internal/runtime"
)

// A unit's name is one path element, and cannot lead a charged directory out of its parent.
func FuzzUnitNames(f *testing.F) {
	for _, seed := range []string{"/system.slice/web@1.service", `/a.slice/_cpu.a\x2db.scope`, "/system.slice/job@...service", "/jobs/plain", "/system.slice/sshd.service/x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, cgroup string) {
		if cgroup = path.Clean("/" + cgroup); cgroup == "/" {
			return
		}
		m := match{rule: runtime.SystemdPod{Charge: []string{"/srv/%i", "/srv/%n"}}, cgroup: cgroup, unit: unitOf(cgroup)}
		if strings.Contains(m.unit, "/") || !strings.HasSuffix(cgroup, m.unit) {
			t.Fatalf("the unit of %q is %q", cgroup, m.unit)
		}
		for _, directory := range m.charged() {
			if path.Dir(directory) != "/srv" {
				t.Fatalf("%q is charged for %q", cgroup, directory)
			}
		}
		if !isVital(path.Join("/system.slice/sshd.service", cgroup)) {
			t.Fatalf("%q beneath sshd is not vital", cgroup)
		}
	})
}
