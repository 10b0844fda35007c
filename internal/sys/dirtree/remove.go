package dirtree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Remove deletes a directory and all in it. What is mounted inside is left, and is
// then the cause of an error. A directory that does not exist is no error.
func Remove(ctx context.Context, path string) error {
	parent, _, err := Open(filepath.Dir(path))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer closeIfOpen(parent)

	// Starting from the parent gives the top the same checks as the rest.
	var r remover
	name := filepath.Base(path)
	if err := walk(ctx, parent, &r, name); err != nil {
		return fmt.Errorf("remove %s: %w", path, err)
	}
	if err := unix.Unlinkat(parent, name, unix.AT_REMOVEDIR); err != nil && !errors.Is(err, unix.ENOENT) {
		return fmt.Errorf("remove %s: %w", path, cmp.Or(r.firstFailure, err))
	}
	return nil
}

type remover struct{ firstFailure error }

func (r *remover) entries(_ context.Context, parent int, records []byte, directories []string) []string {
	for e := range directoryEntries(records) {
		name, err := e.name(), error(unix.EISDIR)
		if e.kind() != unix.DT_DIR {
			err = unix.Unlinkat(parent, name, 0)
		}
		if errors.Is(err, unix.EISDIR) {
			directories = append(directories, name)
		} else {
			r.note(name, err)
		}
	}
	return directories
}

// enter makes a read-only directory, such as those of Go's module cache, writable
// for an agent that is not root.
func (*remover) enter(fd int, _ string, stat *unix.Stat_t) bool {
	if stat.Mode&0o700 != 0o700 {
		_ = unix.Fchmod(fd, 0o700) // If it fails, so will the removal, and say why.
	}
	return true
}

func (r *remover) leave(parent int, name string) {
	r.note(name, unix.Unlinkat(parent, name, unix.AT_REMOVEDIR))
}

func (r *remover) note(name string, err error) {
	if err != nil && !errors.Is(err, unix.ENOENT) && r.firstFailure == nil {
		r.firstFailure = fmt.Errorf("%q: %w", name, err)
	}
}
