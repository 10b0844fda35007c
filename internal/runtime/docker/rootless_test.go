package docker

import "testing"

func TestRootlessDaemonHasOnlyItsUsersCgroups(t *testing.T) {
	const rootless, own = "/run/user/1000/podman/podman.sock", "/user.slice/user-1000.slice/user@1000.service/user.slice/libpod-1.scope"
	for _, c := range []struct {
		socket, cgroup string
		taken          bool
	}{
		{rootless, own, true},
		{rootless, "/system.slice/ssh.service", false},
		{rootless, "/user.slice", false},
		{rootless, "/user.slice/user-10000.slice/session-1.scope", false},
		{"/var/run//user/1000/docker.sock", "/system.slice/ssh.service", false},
		{"/run/user/100/podman/podman.sock", own, false},
		{"/run/user/0/podman/podman.sock", "/machine.slice/libpod-1.scope", true},
		{"/run/docker.sock", "/system.slice/docker-1.scope", true},
	} {
		find := confinedToOwner(c.socket, func(int, string) (string, error) { return c.cgroup, nil })
		if got, err := find(1, "1"); (err == nil) != c.taken || (got == c.cgroup) != c.taken {
			t.Errorf("%s named %s: got %q, %v", c.socket, c.cgroup, got, err)
		}
	}
}
