package main

import (
	"errors"
	"fmt"
	"runtime"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

var errFork = errors.New("fork")

const stormForkers = 3

// forkStorm takes every PID that comes free, from this process and a few children at once.
func forkStorm(ignoreTerm bool) error {
	reported := false
	for forked := 0; ; {
		err := forkChild(forked < stormForkers, ignoreTerm)
		if err == nil {
			forked++
			continue
		}
		if !reported {
			reported = true
			if err := reportExhaustion(err); err != nil {
				return err
			}
		}
		time.Sleep(tick)
	}
}

// forkChild forks without exec, which costs one PID and little memory, where a Go program takes
// several PIDs. The child sleeps, or goes on forking sleepers.
func forkChild(forker, ignoreTerm bool) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// The child has no runtime, so the runtime's signal handlers must never run in it.
	all, saved := unix.Sigset_t{}, unix.Sigset_t{}
	all.Val[0] = ^all.Val[0]
	if err := unix.PthreadSigmask(unix.SIG_SETMASK, &all, &saved); err != nil {
		return err
	}
	errno := rawFork(forker, ignoreTerm)
	if err := unix.PthreadSigmask(unix.SIG_SETMASK, &saved, nil); err != nil {
		return err
	}
	if errno != 0 {
		return fmt.Errorf("%w: %w", errFork, errno)
	}
	return nil
}

// rawFork returns only in the parent. The child must not allocate or grow its stack.
//
//go:nosplit
//go:norace
func rawFork(forker, ignoreTerm bool) syscall.Errno {
	pid, _, errno := syscall.RawSyscall6(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0, 0, 0, 0)
	if errno != 0 || pid != 0 {
		return errno
	}
	const sigsetSize = 8
	if !ignoreTerm {
		var defaultAction [4]uint64
		term := uint64(1) << (unix.SIGTERM - 1)
		_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(unix.SIGTERM), uintptr(unsafe.Pointer(&defaultAction)), 0, sigsetSize, 0, 0)
		_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGPROCMASK, unix.SIG_UNBLOCK, uintptr(unsafe.Pointer(&term)), 0, sigsetSize, 0, 0)
	}
	nap := unix.Timespec{Nsec: int64(tick)}
	for forker {
		pid, _, errno = syscall.RawSyscall6(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0, 0, 0, 0)
		if errno != 0 {
			_, _, _ = syscall.RawSyscall6(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&nap)), 0, 0, 0, 0, 0)
		}
		forker = errno != 0 || pid != 0
	}
	for {
		_, _, _ = syscall.RawSyscall6(unix.SYS_PPOLL, 0, 0, 0, 0, 0, 0)
	}
}
