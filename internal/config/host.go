package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/google/cadvisor/lib/fs/vfs"
	"github.com/google/cadvisor/lib/machine"
)

// host is what the warnings need to know of a machine. Zero means unknown.
type host struct {
	memory      int64
	swap        int64
	minFree     int64 // bytes that the kernel keeps for itself
	pids        int64
	lacksPSI    bool
	measureDisk func(path string) disk
	root        fs.FS // where to look for runtimes
}

type disk struct {
	bytes, inodes int64
	// missing means that the figures are those of the nearest ancestor.
	missing bool
	err     error
}

// HostWarnings returns warnings about settings that do not suit this machine. A
// hung filesystem delays it by two seconds.
func (s *Settings) HostWarnings() []string { return s.warningsFor(readHost()) }

func readHost() host {
	h := host{
		minFree:     sysctl("vm/min_free_kbytes") << 10,
		pids:        min(sysctl("kernel/pid_max"), sysctl("kernel/threads-max")),
		measureDisk: measureDisk,
		root:        os.DirFS("/"),
	}
	if memory, err := machine.GetMachineMemoryCapacity(); err == nil {
		h.memory = int64(memory)
	}
	if swap, err := machine.GetMachineSwapCapacity(); err == nil {
		h.swap = int64(swap)
	}
	// With psi=0 the file may exist and fail only when read.
	_, err := os.ReadFile("/proc/pressure/memory")
	h.lacksPSI = err != nil
	return h
}

func sysctl(name string) int64 {
	data, err := os.ReadFile("/proc/sys/" + name)
	if err != nil {
		return 0
	}
	value, _ := strconv.ParseInt(strings.TrimSpace(string(data)), 10, 64)
	return value
}

// measureDisk climbs to a directory that exists, as the agent may not have made its own yet.
func measureDisk(path string) disk {
	for dir := path; ; dir = filepath.Dir(dir) {
		bytes, _, _, inodes, _, err := vfs.GetVfsStats(dir)
		if !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
			return disk{bytes: int64(bytes), inodes: int64(inodes), missing: dir != path, err: err}
		}
	}
}
