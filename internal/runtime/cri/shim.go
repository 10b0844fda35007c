package cri

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/internal/sys/kernelfile"
	"github.com/evictd/evictd/internal/sys/wait"
)

const (
	abandonTimeout  = time.Minute
	abandonInterval = 500 * time.Millisecond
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

// KillAbandonedShims is for sandboxes whose containers have all been seen to exit. containerd asks a shim to exit only
// as it deletes the pause task, and one that still has a container then stays for good. That happens
// when a whole pod is killed at once. containerd may delete that task after it has answered a stop,
// so a shim that is still at work is watched in the background.
func KillAbandonedShims(sandboxes []string) {
	processes, _ := procfs.AllProcs()
	for _, p := range processes {
		// A shim runs in the pause task's bundle, which has the sandbox's name.
		bundle, _ := p.Cwd()
		if !slices.ContainsFunc(sandboxes, func(id string) bool { return strings.Contains(bundle, id) }) {
			continue
		}
		if s := holdShim(p.PID, sandboxes...); s.abandoned() && s.killIfIdle() {
			s.release()
		} else {
			go s.watch()
		}
	}
}

func (s *shim) watch() {
	defer s.release()
	within := func(limit time.Duration, holds func() bool) bool {
		ctx, cancel := context.WithTimeout(context.Background(), limit)
		defer cancel()
		return wait.Poll(ctx, abandonInterval, holds) == nil
	}
	if within(abandonTimeout, s.abandoned) {
		// One that keeps a child for longer serves another sandbox.
		within(shimExitTimeout, s.killIfIdle)
	}
}

// abandoned reports whether the shim or its bundle has gone. containerd deletes the bundle with the task.
func (s *shim) abandoned() bool {
	if !s.alive() {
		return true
	}
	bundle, _ := os.Readlink(fmt.Sprintf("/proc/%d/cwd", s.pid))
	return strings.HasSuffix(bundle, " (deleted)")
}

func (s *shim) alive() bool { return s != nil && unix.PidfdSendSignal(s.pidfd, 0, nil, 0) == nil }

// killIfIdle spares a shim that has a child, since one can serve several sandboxes. It reports whether the shim is gone.
func (s *shim) killIfIdle() bool {
	if !s.alive() {
		return true
	}
	isChild := func(p procfs.Proc) bool { return kernelfile.ParentPID(procfs.DefaultMountPoint, p.PID) == s.pid }
	processes, _ := procfs.AllProcs()
	return len(processes) > 0 && !slices.ContainsFunc(processes, isChild) && unix.PidfdSendSignal(s.pidfd, unix.SIGKILL, nil, 0) == nil
}

func (s *shim) release() {
	if s != nil {
		_ = unix.Close(s.pidfd)
	}
}
