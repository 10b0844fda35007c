package features

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"
)

// call is a system call that some kernels lack or some sandboxes forbid, or a later addition to one.
type call struct {
	name string
	// addition names a flag of the call, which then has an earlier row of its own.
	addition string
	// since is the first Linux to have it.
	since release
	// option is the kernel's build option, if it can be left out.
	option     string
	capability *capability
	needed     bool
	// forWatch means that only the watch of writes makes the call.
	forWatch bool
	lost     string
	// try returns 0 if the call can be used.
	try func() unix.Errno
}

type capability struct {
	name string
	bit  uint
}

var (
	sysAdmin      = &capability{"CAP_SYS_ADMIN", unix.CAP_SYS_ADMIN}
	dacReadSearch = &capability{"CAP_DAC_READ_SEARCH", unix.CAP_DAC_READ_SEARCH}
)

const (
	// invalid is -1 as a descriptor or a PID, and every bit as flags.
	invalid = ^uintptr(0)

	withoutSignals = "no pod can be sent a signal or be started by evictd run, and only cgroup.kill can end one"
	withoutWatch   = "a pod is not charged for what it writes outside its own directories"
)

// calls has each name in the SystemCallFilter= of deploy/evictd.service too, which a test holds.
var calls = []call{
	{name: "pidfd_open", since: release{5, 3}, needed: true, lost: withoutSignals, try: refused(unix.SYS_PIDFD_OPEN, invalid)},
	{name: "pidfd_send_signal", since: release{5, 1}, needed: true, lost: withoutSignals, try: refused(unix.SYS_PIDFD_SEND_SIGNAL, invalid)},
	{
		name: "openat2", since: release{5, 6}, needed: true, try: refused(unix.SYS_OPENAT2, invalid),
		lost: "no directory can be measured or deleted, so the pod that fills a disk is not found",
	},
	{name: "statx", since: release{4, 11}, needed: true, lost: "no filesystem can be measured", try: refused(unix.SYS_STATX, invalid, 0, invalid)},
	{name: "statx", addition: "STATX_MNT_ID", since: release{5, 8}, lost: "evictd du does not work", try: statxMount},
	{
		name: "process_mrelease", since: release{5, 15}, try: refused(unix.SYS_PROCESS_MRELEASE, invalid),
		lost: "a victim's memory is slower to come back",
	},
	{name: "mlockall", lost: "thrashing may slow the agent", try: refused(unix.SYS_MLOCKALL, 0)},
	{name: "fanotify_init", forWatch: true, option: "CONFIG_FANOTIFY", capability: sysAdmin, lost: withoutWatch, try: fanotify(0)},
	{name: "fanotify_init", forWatch: true, addition: "FAN_REPORT_DFID_NAME", since: release{5, 9}, lost: withoutWatch, try: fanotify(fanotifyNames)},
	{
		name: "fanotify_init", forWatch: true, addition: "FAN_REPORT_TARGET_FID", since: release{5, 17}, try: fanotify(fanotifyNames | unix.FAN_REPORT_TARGET_FID),
		lost: "outside its own directories a pod is charged only for files that it writes to, not for directories, links or empty files",
	},
	{name: "fanotify_mark", forWatch: true, option: "CONFIG_FANOTIFY", lost: withoutWatch, try: refused(unix.SYS_FANOTIFY_MARK, invalid)},
	{name: "name_to_handle_at", forWatch: true, option: "CONFIG_FHANDLE", lost: withoutWatch, try: refused(unix.SYS_NAME_TO_HANDLE_AT, invalid)},
	{name: "open_by_handle_at", forWatch: true, option: "CONFIG_FHANDLE", capability: dacReadSearch, lost: withoutWatch, try: refused(unix.SYS_OPEN_BY_HANDLE_AT, invalid)},
	{
		name: "perf_event_open", forWatch: true, option: "CONFIG_PERF_EVENTS", capability: sysAdmin, try: refused(unix.SYS_PERF_EVENT_OPEN),
		lost: "a process that writes to a disk and ends at once cannot be named",
	},
}

// refused makes a call with arguments that it cannot act on, and the others zero. A complaint about them comes from
// the call itself, so the call is there.
func refused(number uintptr, arguments ...uintptr) func() unix.Errno {
	return func() unix.Errno {
		var a [6]uintptr
		copy(a[:], arguments)
		_, _, errno := unix.Syscall6(number, a[0], a[1], a[2], a[3], a[4], a[5])
		if slices.Contains([]unix.Errno{unix.EINVAL, unix.EBADF, unix.EFAULT}, errno) {
			return 0
		}
		return errno
	}
}

func statxMount() unix.Errno {
	var stat unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, "/proc", unix.AT_STATX_DONT_SYNC, unix.STATX_MNT_ID, &stat)
	if err == nil && stat.Mask&unix.STATX_MNT_ID == 0 {
		return unix.EINVAL
	}
	return errnoOf(err)
}

const fanotifyNames = unix.FAN_REPORT_FID | unix.FAN_REPORT_DFID_NAME

// fanotify makes a group that watches nothing, and closes it.
func fanotify(flags uint) func() unix.Errno {
	return func() unix.Errno {
		fd, err := unix.FanotifyInit(unix.FAN_CLASS_NOTIF|unix.FAN_CLOEXEC|flags, unix.O_RDONLY)
		if err == nil {
			_ = unix.Close(fd)
		}
		return errnoOf(err)
	}
}

func errnoOf(err error) unix.Errno {
	errno, _ := errors.AsType[unix.Errno](err)
	return errno
}
