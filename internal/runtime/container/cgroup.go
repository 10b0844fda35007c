package container

import (
	"fmt"
	"os"
	"strings"
)

// CgroupOf returns the cgroup of the container that has this ID and first process.
// Every daemon and cgroup driver puts the ID in the cgroup's name, and insisting on it
// means that a reused PID cannot lead to somebody else's.
func CgroupOf(pid int, id string) (string, error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", pid))
	if err != nil {
		return "", err
	}
	if cgroup := cgroupNamed(string(text), id); cgroup != "" {
		return cgroup, nil
	}
	return "", fmt.Errorf("process %d is in no cgroup of container %.12s", pid, id)
}

// cgroupNamed cuts the path after the ID, as a container may have cgroups within its own.
func cgroupNamed(memberships, id string) string {
	var memory string
	for line := range strings.Lines(memberships) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
		if len(fields) == 3 && (strings.Contains(","+fields[1]+",", ",memory,") || fields[1] == "" && memory == "") {
			memory = fields[2]
		}
	}
	before, after, found := strings.Cut(memory, id)
	if !found || id == "" || strings.HasPrefix(memory, "/..") { // The last lies outside this cgroup namespace.
		return ""
	}
	rest, _, _ := strings.Cut(after, "/")
	return before + id + rest
}
