//go:build guest

package service

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/node/nodetest"
)

// swapDisk is blank at boot.
const swapDisk = "/dev/disk/by-id/virtio-swap"

func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	output, err := exec.Command(program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", program, args, err, output)
	}
	return strings.TrimSpace(string(output))
}

func readFields(t *testing.T, path string) []string {
	t.Helper()
	content, err := os.ReadFile(path)
	nodetest.Check(t, err)
	return strings.Fields(string(content))
}

func TestGuestRunsSystemdOnCgroupV2(t *testing.T) {
	if name := readFields(t, "/proc/1/comm")[0]; name != "systemd" {
		t.Errorf("PID 1 is %s, want systemd", name)
	}
	got := run(t, "systemd-run", "--quiet", "--wait", "--pipe", "--unit=smoke", "--property=MemoryMax=64M",
		"cat", "/proc/self/cgroup", "/sys/fs/cgroup/system.slice/smoke.service/memory.max")
	if want := "0::/system.slice/smoke.service\n67108864"; got != want {
		t.Errorf("a transient unit saw %q, want %q", got, want)
	}
}

func TestGuestHasStallSwapAndFUSE(t *testing.T) {
	if !slices.Contains(readFields(t, "/proc/pressure/memory"), "full") {
		t.Error("the kernel reports no memory stalls")
	}
	if !slices.Contains(readFields(t, "/proc/filesystems"), "fuse") {
		t.Error("the kernel has no FUSE")
	}
	run(t, "udevadm", "wait", swapDisk)
	run(t, "mkswap", swapDisk)
	run(t, "swapon", swapDisk)
	defer run(t, "swapoff", swapDisk)
	if !slices.Contains(readFields(t, "/proc/swaps"), "partition") {
		t.Error("the swap disk is not in use")
	}
}
