package stats

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// hungAfter is when a call that has not returned is reported as a failure.
const hungAfter = 2 * time.Second

// mountReader follows one path. At most one call is ever in flight for it, so a
// hung mount costs one thread. Its fields are guarded by the provider's mutex.
type mountReader struct {
	path          string
	busySince     Instant
	latest        Filesystem
	err           error
	bytes, inodes series
}

func (m *mountReader) failure(now Instant) error {
	if m.busySince != 0 && now.Sub(m.busySince) > hungAfter {
		return fmt.Errorf("statfs %s does not return", m.path)
	}
	return m.err
}

// refreshMount starts a reading unless one is under way. The caller holds p.mu.
func (p *Provider) refreshMount(m *mountReader, now Instant) {
	if m.busySince != 0 {
		return
	}
	m.busySince = now
	known := m.latest
	go func() {
		began := Now()
		found, space, err := statMount(m.path, known)
		p.mu.Lock()
		if found.Device != known.Device {
			m.bytes.reset()
			m.inodes.reset()
		}
		if err == nil {
			// Some filesystems have no size, and btrfs has no count of inodes.
			found.Bytes, found.Inodes = Reading{Absent: true}, Reading{Absent: true}
			if space.Blocks > 0 {
				found.Bytes = m.bytes.reading(began, scaled(space.Bavail, space.Frsize), scaled(space.Blocks, space.Frsize))
			}
			if space.Files > 0 {
				found.Inodes = m.inodes.reading(began, scaled(space.Ffree, 1), scaled(space.Files, 1))
			}
		}
		m.latest, m.err, m.busySince = found, err, 0
		p.mu.Unlock()
		p.changed()
	}()
}

// scaled multiplies, capping the made-up sizes that network filesystems report.
func scaled(count uint64, unit int64) int64 {
	return int64(min(count, uint64(1<<62/max(unit, 1)))) * unit
}

// statMount reads the filesystem at a path, going by what is known if it is still
// the same device.
func statMount(path string, known Filesystem) (found Filesystem, space unix.Statfs_t, err error) {
	found = Filesystem{Device: known.Device, Mount: known.Mount}
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Statfs(path, &space)
	}
	if err != nil {
		return found, space, &fs.PathError{Op: "statfs", Path: path, Err: err}
	}
	if found.Device, err = deviceOf(path); err != nil {
		return found, space, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	if found.Device != known.Device || found.Mount == "" {
		found.Mount = mountPoint(path, found.Device)
	}
	return found, space, nil
}

func deviceOf(path string) (uint64, error) {
	var stat unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_STATX_DONT_SYNC, 0, &stat)
	return unix.Mkdev(stat.Dev_major, stat.Dev_minor), err
}

// mountPoint returns the highest directory above the path that is on its device.
func mountPoint(path string, device uint64) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	for path != "/" {
		if parent, err := deviceOf(filepath.Dir(path)); err != nil || parent != device {
			break
		}
		path = filepath.Dir(path)
	}
	return path
}
