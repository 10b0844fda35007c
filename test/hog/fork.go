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

// role is what a child does.
type role int

const (
	sleeper role = iota
	// A forker goes on forking sleepers.
	forker
	// A zombie exits at once.
	zombie
)

// forkStorm takes every PID that comes free, from this process and a few children at once.
func forkStorm(ignoreTerm bool) error {
	reported := false
	for forked := 0; ; {
		child := sleeper
		if forked < stormForkers {
			child = forker
		}
		err := forkChild(child, ignoreTerm)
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
// several PIDs.
func forkChild(child role, ignoreTerm bool) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// The child has no runtime, so the runtime's signal handlers must never run in it.
	all, saved := unix.Sigset_t{}, unix.Sigset_t{}
	all.Val[0] = ^all.Val[0]
	if err := unix.PthreadSigmask(unix.SIG_SETMASK, &all, &saved); err != nil {
		return err
	}
	errno := rawFork(child, ignoreTerm)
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
func rawFork(child role, ignoreTerm bool) syscall.Errno {
	exitSignal := uintptr(unix.SIGCHLD)
	if child == zombie {
		exitSignal = 0 // The hog ignores SIGCHLD, so the kernel would reap a child that sent it.
	}
	pid, _, errno := syscall.RawSyscall6(unix.SYS_CLONE, exitSignal, 0, 0, 0, 0, 0)
	if errno != 0 || pid != 0 {
		return errno
	}
	if child == zombie {
		_, _, _ = syscall.RawSyscall6(unix.SYS_EXIT, 0, 0, 0, 0, 0, 0)
	}
	const sigsetSize = 8
	if !ignoreTerm {
		var defaultAction [4]uint64
		term := uint64(1) << (unix.SIGTERM - 1)
		_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(unix.SIGTERM), uintptr(unsafe.Pointer(&defaultAction)), 0, sigsetSize, 0, 0)
		_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGPROCMASK, unix.SIG_UNBLOCK, uintptr(unsafe.Pointer(&term)), 0, sigsetSize, 0, 0)
	}
	nap := unix.Timespec{Nsec: int64(tick)}
	for forking := child == forker; forking; {
		pid, _, errno = syscall.RawSyscall6(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0, 0, 0, 0)
		if errno != 0 {
			_, _, _ = syscall.RawSyscall6(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&nap)), 0, 0, 0, 0, 0)
		}
		forking = errno != 0 || pid != 0
	}
	for {
		_, _, _ = syscall.RawSyscall6(unix.SYS_PPOLL, 0, 0, 0, 0, 0, 0)
	}
}
