package container

import "testing"

func TestCgroupNamed(t *testing.T) {
	for memberships, want := range map[string]string{
		"0::/system.slice/docker-abc.scope\n":                     "/system.slice/docker-abc.scope",
		"0::/machine.slice/libpod-abc.scope/container\n":          "/machine.slice/libpod-abc.scope",
		"5:cpu,memory:/docker/abc/init.scope\n0::/elsewhere\n":    "/docker/abc",
		"0::/unified/abc\n4:memory:/docker/abc\n":                 "/docker/abc",
		"5:pids:/docker/abc\n4:memory:/user.slice\n":              "",
		"0::/system.slice/sshd.service\n":                         "",
		"0::/../docker/abc\n":                                     "",
		"4:name=memory-like:/docker/abc\n0::/system.slice/cron\n": "",
	} {
		if got := cgroupNamed(memberships, "abc"); got != want {
			t.Errorf("%q: got %q, want %q", memberships, got, want)
		}
	}
	if got := cgroupNamed("0::/system.slice\n", ""); got != "" {
		t.Errorf("with no ID: got %q", got)
	}
}
