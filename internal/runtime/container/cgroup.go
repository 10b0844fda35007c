package container

import (
	"fmt"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
)

// CgroupOf returns the cgroup of the container that has this ID and first process.
// Every daemon and cgroup driver puts the ID in the cgroup's name, and insisting on it
// means that a reused PID cannot lead to somebody else's.
func CgroupOf(pid int, id string) (string, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return "", err
	}
	memberships, err := process.Cgroups()
	if err != nil {
		return "", err
	}
	if cgroup := cgroupNamed(memberships, id); cgroup != "" {
		return cgroup, nil
	}
	return "", fmt.Errorf("process %d is in no cgroup of container %.12s", pid, id)
}

// cgroupNamed cuts the path after the ID, as a container may have cgroups within its own.
func cgroupNamed(memberships []procfs.Cgroup, id string) string {
	var memory string
	for _, m := range memberships {
		// On a hybrid host, v1's memory hierarchy counts and not v2's, which has the ID 0.
		if slices.Contains(m.Controllers, "memory") || m.HierarchyID == 0 && memory == "" {
			memory = m.Path
		}
	}
	before, after, found := strings.Cut(memory, id)
	if !found || id == "" || strings.HasPrefix(memory, "/..") { // The last lies outside this cgroup namespace.
		return ""
	}
	rest, _, _ := strings.Cut(after, "/")
	return before + id + rest
}
