package peer

import (
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// clockTick is the unit of a start time in /proc/PID/stat. USER_HZ is 100 wherever Go runs.
const clockTick = 10 * time.Millisecond

var errGone = errors.New("the process that connected has gone")

// WithProcess calls use with the caller's PID, and fails unless that was the PID of the process
// that connected both before and after. The connection must still be open.
func WithProcess(c Caller, use func(pid int) error) error {
	pidfd, err := -1, error(unix.ENOPROTOOPT)
	if c.socket != nil {
		if closed := c.socket.Control(func(fd uintptr) {
			pidfd, err = unix.GetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_PEERPIDFD)
		}); closed != nil {
			err = closed
		}
	}
	if errors.Is(err, unix.ENOPROTOOPT) { // Before Linux 6.5.
		pidfd, err = c.openByStartTime()
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errGone, err)
	}
	defer func() { _ = unix.Close(pidfd) }()

	// A PID is not reused until its process is reaped, after which pidfd_send_signal(2) fails.
	if unix.PidfdSendSignal(pidfd, 0, nil, 0) == nil {
		if err := use(c.PID); err != nil || unix.PidfdSendSignal(pidfd, 0, nil, 0) == nil {
			return err
		}
	}
	return errGone
}

// openByStartTime opens the process that has had the PID since the connection was accepted.
func (c Caller) openByStartTime() (pidfd int, err error) {
	if pidfd, err = unix.PidfdOpen(c.PID, 0); err != nil {
		return -1, err
	}
	var stat procfs.ProcStat
	process, err := procfs.NewProc(c.PID)
	if err == nil {
		stat, err = process.Stat()
	}
	if err != nil || time.Duration(stat.Starttime)*clockTick > c.accepted {
		return -1, errors.Join(fmt.Errorf("PID %d is no longer its", c.PID), err, unix.Close(pidfd))
	}
	return pidfd, nil
}

func sinceBoot() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // It fails only for an unknown clock.
	return time.Duration(now.Nano())
}
