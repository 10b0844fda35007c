// Package logtrim cuts a container's log down to its last lines, while the daemon goes on writing and reading it.
//
// No one way suits every file, so [Log.Trim] chooses:
//
//   - A file that nobody has open is rewritten (shift.go).
//   - One whose daemon appends, and whose readers go by the file, has its start collapsed (shift.go).
//   - The local driver's keeps its offsets, and gets holes inside records that readers pass over (pad.go).
//   - A json-file that must keep its offsets gets one hole, with a copy of the last lines before it (mirror.go).
//
// None needs room on the disk before it has made some.
package logtrim

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"golang.org/x/sys/unix"
)

// worthwhile is the least that a trim must free.
const worthwhile = 1 << 20

// Log is a container's current log file, which need not exist, and the rotated files beside it.
type Log struct {
	// Directory is the daemon's. Path lies beneath it, on the same mount and through no link.
	Directory, Path string
	Format          Format
	// FixedOffsets means that the daemon finds the lines by its own count of the bytes written, so none may move.
	FixedOffsets bool
}

// Excess returns about how much a trim would free, or zero if that is not worthwhile. It changes nothing.
func (l Log) Excess(keep int64) (excess int64, err error) {
	err = l.eachStep(keep, func(_ directory, s step) error {
		excess += s.frees
		return nil
	})
	return excess, err
}

// Trim leaves the last whole lines, of about so many bytes. It goes on past a file that fails. If the log is
// [Log.Mirrored] afterwards, [Log.Mirror] must be run.
func (l Log) Trim(keep int64) (freed int64, err error) {
	err = l.eachStep(keep, func(d directory, s step) error {
		n, err := l.apply(d, s)
		freed += n
		return err
	})
	return freed, err
}

func (l Log) eachStep(keep int64, do func(directory, step) error) error {
	if keep <= 0 {
		return fmt.Errorf("%d bytes are too few to keep", keep)
	}
	return l.locked(func(d directory) error {
		steps, err := l.plan(d, keep)
		// The oldest go first, since a removal needs no room.
		for _, s := range slices.Backward(steps) {
			err = cmp.Or(err, ignoreMissing(do(d, s)))
		}
		return err
	})
}

// ignoreMissing allows for a container that is removed, or a file that is rotated, at any moment.
func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (l Log) apply(d directory, s step) (freed int64, err error) {
	if s.keep == 0 {
		// A rotation may have given the name to a newer file.
		var stat unix.Stat_t
		if err = unix.Fstatat(d.fd(), s.name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil || stat.Ino != s.inode {
			return 0, err
		}
		if err = unix.Unlinkat(d.fd(), s.name, 0); err != nil {
			return 0, fmt.Errorf("remove a rotated file: %w", err)
		}
		return s.data, nil
	}
	f, err := l.open(d, s.name, unix.O_RDWR)
	if err != nil {
		return 0, err
	}
	defer f.close()
	lease := f.lease()
	if f.inode != s.inode || s.age > 0 && errors.Is(lease, unix.EAGAIN) {
		return 0, nil // It has just been rotated, or is being read or compressed.
	}
	before := f.data()
	start, err := f.firstKept(s.keep)
	switch {
	case start == 0:
		return 0, err
	case s.age > 0 || lease == nil:
		err = f.rewrite(start)
	default:
		err = l.cutOpen(f, start, s.keep)
	}
	return max(before-f.data(), 0), err
}

// cutOpen frees what is before a line, in a file that its daemon may be writing.
func (l Log) cutOpen(f *file, start, keep int64) (err error) {
	shifts := l.Format != Local && !l.FixedOffsets
	if shifts && f.hasPositionedWriter() {
		return errPositioned
	}
	if start, err = f.closeTear(start, l.FixedOffsets); err != nil {
		return err
	}
	switch {
	case shifts:
		return f.collapse(start)
	case l.Format == Local:
		return f.pad(start)
	default:
		return f.beginMirror(start, keep)
	}
}
