package logtrim

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"
)

// chunk is how much is read at once. It holds two of the longest records: dockerd splits lines at 16 KiB, and JSON
// may spell a byte with six.
const chunk = 256 << 10

// buffers spares a mirror, which opens its file a hundred times a second, from making garbage.
var buffers = sync.Pool{New: func() any { return new([chunk]byte) }}

var errNoRecord = errors.New("there is no whole line near its end")

// file is an open log file. Its errors leave out the name, which is mostly a hash.
type file struct {
	os     *os.File
	fd     int
	format Format
	// path is that beneath the daemon's directory.
	path          string
	device, inode uint64
	block         int64
	buffer        *[chunk]byte
}

// isPlain rules out a hard link too, whose other name may be anybody's file.
func isPlain(stat *unix.Stat_t) bool { return stat.Mode&unix.S_IFMT == unix.S_IFREG && stat.Nlink == 1 }

func (l Log) open(d directory, name string, mode uint64) (*file, error) {
	opened, err := openBeneath(d.fd(), name, mode)
	if err != nil {
		return nil, err
	}
	var stat unix.Stat_t
	if err = unix.Fstat(int(opened.Fd()), &stat); err != nil || !isPlain(&stat) {
		_ = opened.Close()
		return nil, cmp.Or(err, fs.ErrNotExist)
	}
	return &file{
		os: opened, fd: int(opened.Fd()), format: l.Format, path: filepath.Join(filepath.Dir(l.Path), name), buffer: buffers.Get().(*[chunk]byte),
		device: uint64(stat.Dev), inode: stat.Ino, block: max(int64(stat.Blksize), 512), //nolint:unconvert // They have 32 bits on some machines.
	}, nil
}

// close ends a lease at once, though a child that is being forked may have the descriptor a moment longer.
func (f *file) close() {
	_, _ = unix.FcntlInt(uintptr(f.fd), unix.F_SETLEASE, unix.F_UNLCK) // It fails if there is none.
	_ = f.os.Close()
	buffers.Put(f.buffer)
}

// lease fails with EAGAIN if anybody else has the file open. Otherwise whoever opens it waits until it is closed;
// see "Leases" in fcntl(2). Go ignores the SIGIO that announces them.
func (f *file) lease() error {
	_, err := unix.FcntlInt(uintptr(f.fd), unix.F_SETLEASE, unix.F_WRLCK)
	return err
}

func (f *file) size() int64 {
	size, _ := unix.Seek(f.fd, 0, io.SeekEnd) // It does not fail on a regular file.
	return size
}

// data counts the bytes that are in no hole. st_blocks would add what XFS allocates ahead of the end.
func (f *file) data() (total int64) {
	for at, size := int64(0), f.size(); at < size; {
		start, err := unix.Seek(f.fd, at, unix.SEEK_DATA)
		if err != nil {
			break
		}
		if at, err = unix.Seek(f.fd, start, unix.SEEK_HOLE); err != nil {
			break
		}
		total += at - start
	}
	return total
}

// read returns up to a chunk, which is valid until the next read.
func (f *file) read(at int64) ([]byte, error) {
	n, err := f.os.ReadAt(f.buffer[:], at)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return f.buffer[:n], err
}

func (f *file) write(text []byte, at int64) error {
	_, err := f.os.WriteAt(text, at)
	return err
}

// punch frees the bytes from one offset up to another, which then read as zeros.
func (f *file) punch(from, to int64) error {
	// The whole blocks go first, since btrfs needs room to zero a part of one.
	for _, span := range [][2]int64{{(from + f.block - 1) / f.block * f.block, to / f.block * f.block}, {from, to}} {
		if span[1] <= span[0] {
			continue
		}
		if err := unix.Fallocate(f.fd, unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, span[0], span[1]-span[0]); err != nil {
			return fmt.Errorf("punch a hole: %w", err)
		}
	}
	return nil
}

// copyChunk copies the whole records of one chunk, and returns their length.
func (f *file) copyChunk(to, from int64) (int64, error) {
	text, err := f.read(from)
	if err != nil {
		return 0, err
	}
	n := f.format.whole(text)
	if n == 0 && len(text) == chunk {
		n = chunk // It is damage, with lines behind it.
	}
	f.format.mend(text[:n])
	return int64(n), f.write(text[:n], to)
}

// refresh writes the records from an offset on over themselves. That mends them, and on btrfs frees the extent that
// they were in, which stays whole for as long as any of it is used.
func (f *file) refresh(start int64) (err error) {
	for n, size := int64(1), f.size(); n > 0 && err == nil && start < size; start += n {
		n, err = f.copyChunk(start, start)
	}
	return err
}

// firstKept returns the offset of the first line to keep, or zero for all. It is a chunk earlier if the last line alone
// is longer than what is to be kept.
func (f *file) firstKept(keep int64) (int64, error) {
	m, _ := f.readMirror()
	size := f.size()
	for _, from := range []int64{size - keep, size - keep - chunk} {
		if from <= 0 {
			return 0, nil
		}
		from = max(from, m.gapEnd)
		text, err := f.read(from)
		if err != nil {
			return 0, err
		}
		if i := f.format.firstLine(text); i >= 0 && f.format.whole(text[i:]) > 0 {
			return from + int64(i), nil
		}
	}
	return 0, errNoRecord
}
