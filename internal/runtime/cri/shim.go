package cri

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/internal/sys/kernelfile"
)

// shim is the process that containerd started for one sandbox, held so that its PID
// cannot come to mean another. The methods of a nil shim do nothing.
type shim struct{ pid, pidfd int }

// shimOf returns the parent of a pause process, if it is that sandbox's own shim.
func shimOf(pausePID int, sandbox string) *shim {
	return holdShim(kernelfile.ParentPID(procfs.DefaultMountPoint, pausePID), sandbox)
}

// holdShim returns the process, if it is the shim of one of the sandboxes.
func holdShim(pid int, sandboxes ...string) *shim {
	pidfd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return nil
	}
	s := &shim{pid, pidfd}
	// The pidfd is already open, so if the PID is reused now, no signal reaches the new process.
	cmdline, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	args := strings.Split(string(cmdline), "\x00")
	if i := slices.Index(args, "-id"); i < 0 || i+1 == len(args) || !slices.Contains(sandboxes, args[i+1]) || !strings.HasPrefix(filepath.Base(args[0]), "containerd-shim") {
		s.release()
		return nil
	}
	return s
}

// KillAbandonedShims is for sandboxes whose containers have been removed. containerd asks a shim to exit only
// as it deletes the pause task, and one that still has a container then stays for good. That happens
// when a whole pod is killed at once.
func KillAbandonedShims(sandboxes []string) {
	processes, _ := procfs.AllProcs()
	for _, p := range processes {
		// A shim runs in the pause task's bundle, which containerd deletes with the task.
		if bundle, _ := p.Cwd(); strings.HasSuffix(bundle, " (deleted)") {
			s := holdShim(p.PID, sandboxes...)
			s.killIfIdle()
			s.release()
		}
	}
}

// killIfIdle spares a shim that has a child, since one can serve several sandboxes.
func (s *shim) killIfIdle() {
	if s == nil || unix.PidfdSendSignal(s.pidfd, 0, nil, 0) != nil {
		return
	}
	isChild := func(p procfs.Proc) bool { return kernelfile.ParentPID(procfs.DefaultMountPoint, p.PID) == s.pid }
	if processes, _ := procfs.AllProcs(); len(processes) > 0 && !slices.ContainsFunc(processes, isChild) {
		_ = unix.PidfdSendSignal(s.pidfd, unix.SIGKILL, nil, 0) // It may have just ended.
	}
}

func (s *shim) release() {
	if s != nil {
		_ = unix.Close(s.pidfd)
	}
}
