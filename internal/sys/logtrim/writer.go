package logtrim

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

var errPositioned = errors.New("its daemon has rotated it, and would leave a gap if the lines moved")

// writerNames begin the names of the programs that write logs.
var writerNames = []string{"dockerd", "conmon"}

// hasPositionedWriter reports whether a daemon has the file open for writing without O_APPEND, and so would go on
// at its old offset. Both open the file so once they have rotated it (dockerd's daemon/logger/loggerutils/logfile.go,
// conmon's src/ctr_logging.c). Only the kernel can tell whether they have.
func (f *file) hasPositionedWriter() bool {
	processes, _ := procfs.AllProcs()
	return slices.ContainsFunc(processes, func(p procfs.Proc) bool {
		name, _ := p.Comm()
		if !slices.ContainsFunc(writerNames, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			return false
		}
		descriptors, _ := p.FileDescriptors()
		return slices.ContainsFunc(descriptors, func(fd uintptr) bool { return f.isPositioned(p, strconv.Itoa(int(fd))) })
	})
}

func (f *file) isPositioned(p procfs.Proc, fd string) bool {
	// The name is compared first, since a stat of some other file could hang.
	link := filepath.Join("/proc", strconv.Itoa(p.PID), "fd", fd)
	if target, _ := os.Readlink(link); !strings.HasSuffix(target, "/"+f.path) {
		return false
	}
	var stat unix.Stat_t
	info, err := p.FDInfo(fd)
	if err != nil || unix.Stat(link, &stat) != nil || stat.Dev != f.device || stat.Ino != f.inode {
		return false
	}
	flags, _ := strconv.ParseUint(info.Flags, 8, 32)
	return flags&unix.O_ACCMODE != unix.O_RDONLY && flags&unix.O_APPEND == 0
}
