package cgroups

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/internal/sys/kernelfile"
)

// triggerWindow is the one window that the kernel allows without CAP_SYS_RESOURCE.
const triggerWindow = 2 * time.Second

func (g *Group) openStall(flags int) (*os.File, error) {
	switch {
	case g.HostRoot():
		return os.OpenFile("/proc/pressure/memory", flags, 0)
	case g.unified():
		return g.openFile(memory, "memory.pressure", flags)
	default:
		return os.OpenFile(filepath.Join(g.hierarchy.mount, "unified", g.path, "memory.pressure"), flags, 0)
	}
}

// MemoryStall returns the total time in which some task of the group waited for memory.
func (g *Group) MemoryStall() (time.Duration, error) {
	file, err := g.openStall(os.O_RDONLY)
	if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }()
	g.mu.Lock()
	defer g.mu.Unlock()
	text, err := g.reader.Read(file)
	if err != nil {
		return 0, err
	}
	microseconds, ok := kernelfile.After(text, "total=") // The "some" line is the first.
	if !ok {
		return 0, fmt.Errorf("read %s: no total", file.Name())
	}
	return time.Duration(microseconds) * time.Microsecond, nil
}

// NotifyMemoryStall has the kernel call notify whenever tasks have waited for
// memory for the given percentage of two seconds. It returns when the context ends.
func (g *Group) NotifyMemoryStall(ctx context.Context, percent int, notify func()) error {
	file, err := g.openStall(os.O_RDWR)
	if err != nil {
		return err
	}
	// Go's poller would consume the events, so only a duplicate is kept.
	trigger, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	_ = file.Close()
	if err != nil {
		return fmt.Errorf("duplicate %s: %w", file.Name(), err)
	}
	defer func() { _ = unix.Close(trigger) }()
	// The kernel overwrites the last byte of the request with a terminator.
	window := triggerWindow.Microseconds()
	if _, err := unix.Write(trigger, fmt.Appendf(nil, "some %d %d\x00", window*int64(percent)/100, window)); err != nil {
		return fmt.Errorf("arm a trigger on %s: %w", file.Name(), err)
	}

	cancelled, cancel, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _, _ = cancelled.Close(), cancel.Close() }()
	defer context.AfterFunc(ctx, func() { _ = cancel.Close() })()

	events := []unix.PollFd{{Fd: int32(trigger), Events: unix.POLLPRI}, {Fd: int32(cancelled.Fd())}}
	for {
		_, err := unix.Poll(events, -1)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return fmt.Errorf("poll %s: %w", file.Name(), err)
		case events[1].Revents != 0:
			return nil
		case events[0].Revents&unix.POLLERR != 0:
			return fmt.Errorf("poll %s: the cgroup has gone", file.Name())
		default:
			notify()
		}
	}
}
