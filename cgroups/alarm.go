package cgroups

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// MemoryAlarm returns a file that becomes readable whenever the group's Memory.Usage
// passes the level, up or down. Closing it disarms it. Only v1 has such alarms, and
// arming one takes the kernel some milliseconds.
func (g *Group) MemoryAlarm(level int64) (*os.File, error) {
	if g.unified() {
		return nil, errors.ErrUnsupported
	}
	usage, err := g.openFile(memory, "memory.usage_in_bytes", os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer func() { _ = usage.Close() }()
	event, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return nil, fmt.Errorf("make an eventfd: %w", err)
	}
	if err := g.write(memory, "cgroup.event_control", fmt.Sprintf("%d %d %d", event, usage.Fd(), level)); err != nil {
		return nil, errors.Join(err, unix.Close(event))
	}
	return os.NewFile(uintptr(event), "memory alarm of "+g.path), nil
}
