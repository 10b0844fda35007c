package runc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/internal/sys/kernelfile"
)

const (
	// execDelay lets a "runc exec" enter the container's namespaces, which it does after
	// it has entered the cgroup.
	execDelay = 100 * time.Millisecond
	// maxAncestors bounds the walk from a process towards the container's first.
	maxAncestors = 1024
)

var errGone = fmt.Errorf("its cgroup has been removed: %w", os.ErrClosed)

// cgroupOf returns the path within the hierarchy of a state's cgroup, or "" if it has none.
func cgroupOf(directories map[string]string) string {
	directory, mount := directories[""], cgroups.DefaultMount
	if memory := directories["memory"]; memory != "" {
		directory, mount = memory, path.Join(mount, "memory")
	}
	if within, ok := strings.CutPrefix(path.Clean(directory)+"/", mount+"/"); ok {
		return path.Clean("/" + within)
	}
	return ""
}

func (d *daemon) processesIn(cgroup string) ([]int, error) {
	group, err := d.env.Hierarchy.Open(cgroup)
	if cgroups.Gone(err) {
		return nil, errGone
	} else if err != nil {
		return nil, err
	}
	defer group.Close()
	return group.Processes()
}

// runsIn reports whether the container has a process, in a cgroup that can stand for it.
func (d *daemon) runsIn(k *known, cgroup string) (bool, error) {
	var processes []int
	var err error
	switch {
	case cgroup == "":
		err = errors.New("it has no memory cgroup")
	case cgroup == "/" || strings.HasPrefix(path.Clean(d.env.Settings().NodeCgroup)+"/", cgroup+"/"):
		err = fmt.Errorf("its cgroup %s is the whole node's", cgroup)
	default:
		processes, err = d.processesIn(cgroup)
	}
	switch {
	case !k.init.alive():
		// Without a PID namespace of its own, a container outlasts its first process.
		return slices.ContainsFunc(processes, k.sharesMounts), nil
	case err == nil && !slices.Contains(processes, k.init.pid):
		return false, fmt.Errorf("its first process is not in its cgroup %s", cgroup)
	default:
		return err == nil, err
	}
}

// checkAlone fails if killing the cgroup would kill anything but the container. runc lets a
// bundle name any cgroup, even one that is in use.
func (d *daemon) checkAlone(k *known, cgroup string) error {
	processes, err := d.processesIn(cgroup)
	if processes = slices.DeleteFunc(processes, k.owns); len(processes) > 0 {
		time.Sleep(execDelay)
		processes = slices.DeleteFunc(processes, k.owns)
	}
	if len(processes) > 0 {
		return fmt.Errorf("it shares its cgroup %s with process %d, which is not its own", cgroup, processes[0])
	}
	return err
}

// owns reports whether a process has ended, or is in the container's mount namespace, or
// descends from one that is or from the first.
func (k *known) owns(pid int) bool {
	if pid == 0 { // It is outside the agent's PID namespace.
		return false
	}
	for ancestor, n := pid, 0; ancestor > 1 && n < maxAncestors; n++ {
		if k.sharesMounts(ancestor) || ancestor == k.init.pid && k.init.alive() {
			return true
		}
		ancestor = kernelfile.ParentPID(procfs.DefaultMountPoint, ancestor)
	}
	_, err := mountsOf(pid)
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ESRCH)
}

func (k *known) sharesMounts(pid int) bool {
	mounts, err := mountsOf(pid)
	return err == nil && mounts == k.mounts
}

func mountsOf(pid int) (string, error) { return os.Readlink(fmt.Sprintf("/proc/%d/ns/mnt", pid)) }
