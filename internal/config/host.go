package config

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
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
	measureDisk measureFunc
	root        fs.FS // where to look for runtimes
}

// measureFunc returns the capacity of the filesystem at a path. With fs.ErrNotExist, the figures
// may be those of the nearest ancestor.
type measureFunc = func(path string) (bytes, inodes int64, err error)

func readHost(measure measureFunc) host {
	// cadvisor returns zero with its errors.
	memory, _ := machine.GetMachineMemoryCapacity()
	swap, _ := machine.GetMachineSwapCapacity()
	// With psi=0 the file may exist and fail only when read.
	_, psiErr := os.ReadFile("/proc/pressure/memory")
	return host{
		memory: int64(memory), swap: int64(swap), minFree: sysctl("vm/min_free_kbytes") << 10,
		pids:     min(sysctl("kernel/pid_max"), sysctl("kernel/threads-max")),
		lacksPSI: psiErr != nil, measureDisk: measure, root: os.DirFS("/"),
	}
}

// sysctl returns zero for one that cannot be read.
func sysctl(name string) int64 {
	data, _ := os.ReadFile("/proc/sys/" + name)
	value, _ := strconv.ParseInt(strings.TrimSpace(string(data)), 10, 64)
	return value
}

// measureDisk climbs to a directory that exists, as the agent may not have made its own yet.
func measureDisk(path string) (bytes, inodes int64, err error) {
	total, _, _, totalInodes, _, err := vfs.GetVfsStats(path)
	if parent := filepath.Dir(path); errors.Is(err, fs.ErrNotExist) && parent != path {
		bytes, inodes, parentErr := measureDisk(parent)
		return bytes, inodes, cmp.Or(parentErr, err)
	}
	return int64(total), int64(totalInodes), err
}

// UsualDockerSockets returns the sockets of Docker and Podman that a host has, each once.
func UsualDockerSockets(root fs.FS) (sockets []string) {
	for _, usual := range dockerSockets {
		_, err := fs.Stat(root, usual.path[1:])
		// One in a closed directory may be there, which the attempt to ask it will say.
		if (err == nil || errors.Is(err, fs.ErrPermission)) && !slices.ContainsFunc(sockets, func(path string) bool { return sameSocket(root, path, usual.path) }) {
			sockets = append(sockets, usual.path)
		}
	}
	return sockets
}
