package cri

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// shim is the process that containerd started for one sandbox, held so that its PID
// cannot come to mean another. The methods of a nil shim do nothing.
type shim struct{ pid, pidfd int }

// shimOf returns the parent of a pause process, if it is that sandbox's own shim.
func shimOf(pausePID int, sandbox string) *shim {
	pid := parentOf("/proc/" + strconv.Itoa(pausePID))
	pidfd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return nil
	}
	s := &shim{pid, pidfd}
	// Read after the opening, this is of the process held, or else that one has ended.
	cmdline, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	args := strings.Split(string(cmdline), "\x00")
	if i := slices.Index(args, "-id"); i < 0 || i+1 == len(args) || args[i+1] != sandbox || !strings.HasPrefix(filepath.Base(args[0]), "containerd-shim") {
		s.release()
		return nil
	}
	return s
}

// parentOf takes a directory of /proc, and returns zero if the process has ended.
func parentOf(process string) int {
	status, _ := os.ReadFile(process + "/status")
	_, rest, _ := strings.Cut(string(status), "\nPPid:\t")
	parent, _, _ := strings.Cut(rest, "\n")
	pid, _ := strconv.Atoi(parent)
	return pid
}

// killIfIdle spares a shim that has a child, since one can serve several sandboxes.
func (s *shim) killIfIdle() {
	if s == nil || unix.PidfdSendSignal(s.pidfd, 0, nil, 0) != nil {
		return
	}
	processes, _ := filepath.Glob("/proc/[0-9]*")
	if len(processes) > 0 && !slices.ContainsFunc(processes, func(process string) bool { return parentOf(process) == s.pid }) {
		_ = unix.PidfdSendSignal(s.pidfd, unix.SIGKILL, nil, 0) // It may have just ended.
	}
}

func (s *shim) release() {
	if s != nil {
		_ = unix.Close(s.pidfd)
	}
}
