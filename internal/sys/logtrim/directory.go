package logtrim

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/internal/sys/dirtree"
	"github.com/evictd/evictd/internal/sys/wait"
)

const lockTimeout, lockRetry = 5 * time.Second, 2 * time.Millisecond

var errLocked = errors.New("another program has locked its directory")

// directory is the one that holds a log's files.
type directory struct{ *os.File }

func (d directory) fd() int { return int(d.Fd()) }

// openBeneath waits for no FIFO, and for no lease of another's.
func openBeneath(parent int, path string, flags uint64) (*os.File, error) {
	fd, err := unix.Openat2(parent, path, &unix.OpenHow{
		Flags: flags | unix.O_NONBLOCK | unix.O_NOCTTY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS | unix.RESOLVE_NO_XDEV,
	})
	if err != nil {
		return nil, os.NewSyscallError("open", err)
	}
	return os.NewFile(uintptr(fd), "the log"), nil
}

func (l Log) openDirectory() (directory, error) {
	const flags = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_CLOEXEC
	top, err := unix.Openat2(unix.AT_FDCWD, dirtree.ResolveTrusted(l.Directory), &unix.OpenHow{Flags: flags, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return directory{}, &fs.PathError{Op: "open", Path: l.Directory, Err: err}
	}
	defer unix.Close(top)
	opened, err := openBeneath(top, filepath.Dir(l.Path), flags)
	return directory{opened}, err
}

// locked keeps a trim from a mirror, and both from a second agent. It does nothing if the directory has gone.
func (l Log) locked(do func(directory) error) error {
	d, err := l.openDirectory()
	if err != nil {
		return ignoreMissing(err)
	}
	defer func() { _ = d.Close() }()
	ctx, cancel := context.WithTimeout(context.Background(), lockTimeout)
	defer cancel()
	if wait.Poll(ctx, lockRetry, func() bool { return !errors.Is(unix.Flock(d.fd(), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) }) != nil {
		return errLocked
	}
	// A child that is being forked would keep the lock beyond the close.
	defer func() { _ = unix.Flock(d.fd(), unix.LOCK_UN) }()
	return ignoreMissing(do(d))
}
