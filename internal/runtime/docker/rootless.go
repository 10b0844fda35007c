package docker

import (
	"fmt"
	"path"
	"strings"
)

// UserRuntimeDirs has a directory for each user, named by UID, in which a rootless daemon listens.
const UserRuntimeDirs = "/run/user/"

type cgroupFinder = func(pid int, id string) (string, error)

// confinedToOwner keeps a daemon that listens in a user's runtime directory to that user's slice. The user decides
// what such a daemon says, and could otherwise pass off anybody's service as a container.
func confinedToOwner(socket string, find cgroupFinder) cgroupFinder {
	within, rootless := strings.CutPrefix(strings.TrimPrefix(path.Clean(socket), "/var"), UserRuntimeDirs)
	uid, _, _ := strings.Cut(within, "/")
	if !rootless || uid == "0" {
		return find
	}
	slice := "/user.slice/user-" + uid + ".slice/"
	return func(pid int, id string) (string, error) {
		cgroup, err := find(pid, id)
		if err == nil && !strings.HasPrefix(cgroup, slice) {
			return "", fmt.Errorf("%.200q is not in %s, and the daemon is that user's", cgroup, slice)
		}
		return cgroup, err
	}
}
