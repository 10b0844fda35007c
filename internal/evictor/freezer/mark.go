package freezer

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/internal/sys/jsonfile"
)

const markVersion = 1

// mark records a change to a cgroup, which it names by identity since a path may be used again.
type mark struct {
	Cgroup string `json:"cgroup"`
	ID     uint64 `json:"id"`
	// TaskLimit is what pids.max was before a kill. Without it the mark is that of a freeze.
	TaskLimit int64 `json:"taskLimit,omitempty"`

	// file is locked for as long as the mark's process lives. It is nil if the mark is not stored.
	file *os.File
}

// store writes the mark and locks it.
func (m *mark) store(path string) (err error) {
	if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
		err = jsonfile.Write(path, markVersion, m)
	}
	if err == nil {
		m.file, err = lock(path)
	}
	return err
}

// lock fails with EWOULDBLOCK if a live process has the mark. The kernel drops the lock with the
// last descriptor, so this holds across PID namespaces and whatever ends the process; see flock(2).
func lock(path string) (*os.File, error) {
	file, err := jsonfile.Open(path, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	if err = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil {
		_, err = os.Stat(path) // Whoever had the lock before may have removed the mark.
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// undo reverts the change and then removes the mark. After a failure it can be called again.
func (m *mark) undo(hierarchy cgroups.Hierarchy) error {
	if err := m.revert(hierarchy); err != nil && !cgroups.Gone(err) || m.file == nil {
		return err
	}
	if err := os.Remove(m.file.Name()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	_ = m.file.Close()
	return nil
}

func (m *mark) revert(hierarchy cgroups.Hierarchy) error {
	group, err := hierarchy.Open(m.Cgroup)
	if err != nil {
		return err
	}
	defer group.Close()
	if id, err := group.ID(); err != nil || id != m.ID {
		return err
	}
	if m.TaskLimit == 0 {
		return group.Thaw()
	}
	// A limit that somebody has set since then stays.
	if limit, err := group.TaskLimit(); err != nil || limit != 0 {
		return err
	}
	return group.SetTaskLimit(m.TaskLimit)
}
