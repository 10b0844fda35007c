package node

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/test/node/internal/cgtree"
)

// MemoryUsed returns the bytes charged to the node, file cache included.
func (n *Node) MemoryUsed() (int64, error) {
	if n.layout == V2 {
		return readCounter(n.cgroups.Dir("memory"), "memory.current", "")
	}
	return readCounter(n.cgroups.Dir("memory"), "memory.usage_in_bytes", "")
}

// MemoryLimit returns the node's limit in bytes.
func (n *Node) MemoryLimit() (int64, error) {
	if n.layout == V2 {
		return readCounter(n.cgroups.Dir("memory"), "memory.max", "")
	}
	return readCounter(n.cgroups.Dir("memory"), "memory.limit_in_bytes", "")
}

// MemoryStat returns one line of memory.stat for the whole node, such as active_file.
func (n *Node) MemoryStat(key string) (int64, error) {
	if n.layout != V2 {
		key = "total_" + key
	}
	return readCounter(n.cgroups.Dir("memory"), "memory.stat", key+" ")
}

// PIDsUsed returns the number of processes and threads in the node.
func (n *Node) PIDsUsed() (int64, error) {
	return readCounter(n.cgroups.Dir("pids"), "pids.current", "")
}

// LimitPIDs changes the node's limit, which on cgroup v2 cannot be done from inside it.
func (n *Node) LimitPIDs(limit int) error {
	return os.WriteFile(filepath.Join(n.cgroups.Dir("pids"), "pids.max"), []byte(strconv.Itoa(limit)), 0)
}

// OOMKills returns how many processes of the node the kernel has killed for want of memory.
//
// On cgroup v1 a count goes with its cgroup, so the kernel's log stands in for those that were
// removed. It names at most ten victims in five seconds on the whole machine.
func (n *Node) OOMKills() (int64, error) {
	root := n.cgroups.Dir("memory")
	if n.layout == V2 {
		return readCounter(root, "memory.events", "oom_kill ")
	}
	var counted int64
	for _, dir := range cgtree.Subtree(root) {
		kills, _ := readCounter(dir, "memory.oom_control", "oom_kill ") // It may have just gone.
		counted += kills
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.oomLog.closed {
		return 0, ErrClosed
	}
	return max(counted, n.oomLog.count(n.name)), nil
}

func readCounter(dir, file, prefix string) (int64, error) {
	path := filepath.Join(dir, file)
	content, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	for line := range strings.Lines(string(content)) {
		if value, ok := strings.CutPrefix(line, prefix); ok {
			return strconv.ParseInt(strings.TrimSpace(value), 10, 64)
		}
	}
	return 0, fmt.Errorf("%s has no %q", path, prefix)
}

// oomLog follows the kernel's log. Where that cannot be read it counts nothing.
type oomLog struct {
	fd     int
	kills  int64
	closed bool
}

func openOOMLog() oomLog {
	fd, err := unix.Open("/dev/kmsg", unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return oomLog{fd: -1}
	}
	_, _ = unix.Seek(fd, 0, io.SeekEnd) // Only saves reading what cannot match.
	return oomLog{fd: fd}
}

func (l *oomLog) count(node string) int64 {
	record := make([]byte, 8<<10)
	for {
		size, err := unix.Read(l.fd, record)
		if errors.Is(err, unix.EPIPE) {
			continue // Records were overwritten, and reading goes on at the oldest.
		}
		if size <= 0 {
			return l.kills
		}
		if _, victim, ok := strings.Cut(string(record[:size]), ",task_memcg="); ok && strings.Contains(victim, node) {
			l.kills++
		}
	}
}

func (l *oomLog) close() {
	unix.Close(l.fd)
	l.closed = true
}
