package cgroups

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// signalBatch bounds the descriptors that signalling holds at once.
const signalBatch = 512

var errVital = errors.New("it holds PID 1 or this process")

// HoldsVitalProcess reports whether the group holds PID 1 or the calling process.
// Such a group is never signalled or frozen.
func (g *Group) HoldsVitalProcess() bool {
	_, err := g.members()
	return errors.Is(err, errVital)
}

// members lists the processes, having checked that all may be signalled.
func (g *Group) members() ([]int, error) {
	processes, err := g.Processes()
	if slices.Contains(processes, 1) || slices.Contains(processes, os.Getpid()) {
		return nil, fmt.Errorf("cgroup %s: %w", g.path, errVital)
	}
	return processes, err
}

// Signal sends a signal to every process in the group, and to no other even if a
// PID is reused meanwhile.
func (g *Group) Signal(signal unix.Signal) error {
	processes, err := g.members()
	if err != nil {
		return err
	}
	for batch := range slices.Chunk(processes, signalBatch) {
		err = errors.Join(err, g.signalEach(batch, signal))
	}
	return err
}

// signalEach pins each process with a pidfd, and only then checks that it belongs.
func (g *Group) signalEach(processes []int, signal unix.Signal) (failure error) {
	pidfds := make([]int, len(processes))
	for i, pid := range processes {
		pidfd, err := unix.PidfdOpen(pid, 0)
		if err != nil {
			pidfds[i] = -1
			// A PID that has been reused for a thread gives EINVAL or ENOENT.
			if !errors.Is(err, unix.ESRCH) && !errors.Is(err, unix.EINVAL) && !errors.Is(err, unix.ENOENT) {
				failure = fmt.Errorf("hold process %d: %w", pid, err)
			}
			continue
		}
		pidfds[i] = pidfd
		defer func() { _ = unix.Close(pidfd) }()
	}
	members, err := g.members()
	if err != nil {
		return err
	}
	for i, pid := range processes {
		if _, member := slices.BinarySearch(members, pid); !member || pidfds[i] < 0 {
			continue
		}
		if err := unix.PidfdSendSignal(pidfds[i], signal, nil, 0); err != nil && !errors.Is(err, unix.ESRCH) {
			failure = fmt.Errorf("signal process %d: %w", pid, err)
		}
	}
	return failure
}

// Kill ends every process in the group, however fast they fork, and waits until
// none is left or the context ends. It starts no process and writes to no disk.
func (g *Group) Kill(ctx context.Context) error { return Set{g}.Kill(ctx) }

func (g *Group) kill(ctx context.Context, notify func(*Group, int64)) error {
	// Any other failure may pass, so the rounds below try again.
	processes, err := g.members()
	if errors.Is(err, errVital) || errors.Is(err, os.ErrClosed) {
		return err
	}
	if err == nil && g.unified() && g.write(memory, "cgroup.kill", "1") == nil { // Linux 5.14 and later.
		go releaseMemory(processes)
		first := true
		return g.killInRounds(ctx, func() error {
			// It kills only the present members, and a manager may add one before the last has died.
			_ = g.write(memory, "cgroup.kill", "1")
			if first {
				first = false
				return nil // Most pods are gone by the next round.
			}
			// Many kernels send that SIGKILL to a process's main thread alone, and so miss a process whose main
			// thread has exited. A pidfd's goes to the whole process.
			return g.Signal(unix.SIGKILL)
		})
	}

	// With pids.max at 0 every fork fails (the kernel's cgroup-v1/pids.rst), so each further round
	// leaves fewer processes. The first comes before that, so that a pod does not see its forks fail.
	_ = g.Signal(unix.SIGKILL) // The next round reports a failure.
	go releaseMemory(processes)
	// A limit of 0 may be that of another kill, which restores it.
	if limit, err := g.TaskLimit(); err == nil && limit != 0 {
		notify(g, limit)
		_ = g.SetTaskLimit(0)                        // Without it the rounds may take longer.
		defer func() { _ = g.SetTaskLimit(limit) }() // It fails if the group has gone or is closed.
	}
	return g.killInRounds(ctx, func() error { return errors.Join(g.Signal(unix.SIGKILL), g.thawSubtree()) })
}

// killInRounds repeats a round until the group is empty. The last round's failure matters only if it never is.
func (g *Group) killInRounds(ctx context.Context, round func() error) error {
	var failure error
	if err := g.poll(ctx, func() { failure = round() }); err != nil {
		return errors.Join(err, failure)
	}
	return nil
}

// releaseMemory frees the memory of killed processes beside their own exit, which halves
// its time. process_mrelease fails for a process that is not dying, and before Linux 5.15. It
// may wait for a process that is stuck, so no kill waits for it.
func releaseMemory(processes []int) {
	for _, pid := range processes {
		if pidfd, err := unix.PidfdOpen(pid, 0); err == nil {
			_, _, _ = unix.Syscall(unix.SYS_PROCESS_MRELEASE, uintptr(pidfd), 0, 0)
			_ = unix.Close(pidfd)
		}
	}
}

// Wait returns when the group is empty or the context ends.
func (g *Group) Wait(ctx context.Context) error { return g.poll(ctx, func() {}) }

// poll calls each until the group is empty. v1 has no event for that.
func (g *Group) poll(ctx context.Context, each func()) error {
	for interval := time.Millisecond; ; interval = min(interval+interval/4, 100*time.Millisecond) {
		each()
		if empty, err := g.Empty(); empty || errors.Is(err, os.ErrClosed) {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("cgroup %s still has processes: %w", g.path, ctx.Err())
		case <-time.After(interval):
		}
	}
}
