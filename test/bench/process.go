package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/test/contest"
	"github.com/evictd/evictd/test/node/nodetest"
)

// findProcess returns the host's id of the node's newest process that runs the program with
// an argument that starts as given.
func findProcess(j *job, n *nodetest.Node, program, argument string) (found int) {
	nodetest.Eventually(j, func() error {
		entries, err := os.ReadDir("/proc")
		if err != nil {
			return err
		}
		var pids []int
		for _, entry := range entries {
			if pid, err := strconv.Atoi(entry.Name()); err == nil {
				pids = append(pids, pid)
			}
		}
		slices.Sort(pids)
		for _, pid := range slices.Backward(pids) {
			// A process that has gone reads as empty.
			if groups, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", pid)); !strings.Contains(string(groups), n.Name()) {
				continue
			}
			line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
			if first, _, _ := strings.Cut(string(line), "\x00"); filepath.Base(first) == program && strings.Contains(string(line), "\x00"+argument) {
				found = pid
				return nil
			}
		}
		return fmt.Errorf("the node runs no %s %s", program, argument)
	})
	return found
}

// cpuSeconds returns the processor time that all the threads of a process have used.
func cpuSeconds(j *job, pid int) float64 {
	// The kernel's encoding behind clock_getcpuclockid, which counts in nanoseconds.
	const scheduled = 2
	var used unix.Timespec
	j.check(os.NewSyscallError("clock_gettime", unix.ClockGettime(int32(^pid<<3|scheduled), &used)))
	return float64(used.Nano()) / 1e9
}

func residentMiB(pid int) float64 {
	return contest.ProcMiB(fmt.Sprintf("/proc/%d/status", pid), "VmRSS")
}
