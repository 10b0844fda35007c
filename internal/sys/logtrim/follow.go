package logtrim

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/internal/sys/wait"
)

const (
	// copyPause gathers a flood into batches.
	copyPause = 10 * time.Millisecond
	// quietPause is how often a log that does not change is looked at, to see whether dockerd has closed it.
	quietPause = time.Second
)

// Mirrored reports whether the log has a copy that [Log.Mirror] must keep up to date. It changes nothing.
func (l Log) Mirrored() (mirrored bool, err error) {
	err = l.eachMirror(unix.O_RDONLY, func(*file, mirror) error {
		mirrored = true
		return nil
	})
	return mirrored, err
}

// Mirror copies the lines that dockerd writes, until the context ends or dockerd closes the file. That it then makes
// an ordinary log again. It is to be run again after an error.
func (l Log) Mirror(ctx context.Context) error {
	changes, watchErr := l.watch()
	if watchErr == nil {
		defer func() { _ = changes.Close() }()
		defer context.AfterFunc(ctx, func() { _ = changes.Close() })()
	}
	events := make([]byte, 4096)
	for {
		if active, err := l.catchUp(); err != nil || !active || watchErr != nil {
			return cmp.Or(err, ignoreMissing(watchErr))
		}
		_ = changes.SetReadDeadline(time.Now().Add(quietPause))
		_, _ = changes.Read(events) // An event and the deadline both call for a look.
		if err := wait.Sleep(ctx, copyPause); err != nil {
			return err
		}
	}
}

// watch returns a file that can be read whenever the log has been written.
func (l Log) watch() (*os.File, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, os.NewSyscallError("inotify_init", err)
	}
	if _, err := unix.InotifyAddWatch(fd, filepath.Join(l.Directory, filepath.Dir(l.Path)), unix.IN_MODIFY|unix.IN_ONLYDIR); err != nil {
		unix.Close(fd)
		return nil, os.NewSyscallError("inotify_add_watch", err)
	}
	return os.NewFile(uintptr(fd), "inotify"), nil
}

// catchUp reports whether a mirror remains.
func (l Log) catchUp() (active bool, err error) {
	err = l.eachMirror(unix.O_RDWR, func(f *file, m mirror) error {
		// The lease comes after the long part, since a container that starts has to wait for it.
		if err := f.extendMirror(&m); err != nil || f.lease() != nil {
			active = true
			return err
		}
		return f.endMirror(m)
	})
	return active, err
}

func (l Log) eachMirror(mode uint64, do func(*file, mirror) error) error {
	if !l.FixedOffsets || l.Format != JSON {
		return nil
	}
	return l.locked(func(d directory) (failure error) {
		for _, suffix := range []string{"", ".1"} { // The file may have been rotated.
			f, err := l.open(d, filepath.Base(l.Path)+suffix, mode)
			if err == nil {
				if m, mirrored := f.readMirror(); mirrored {
					err = do(f, m)
				}
				f.close()
			}
			failure = cmp.Or(failure, ignoreMissing(err))
		}
		return failure
	})
}
