package dirtree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Remove deletes a directory and what its owner could delete in it. It empties only that user's
// directories, or any if the owner is root; another's is left, with an [fs.ErrPermission]. What is
// mounted inside is left too, with another error. A directory that does not exist is no error.
//
// Who owns a directory may chmod it and unlink anything in it, sticky or not; see unlink(2). So this
// stays within the owner's rights without setfsuid(2), which would take CAP_SETUID and a thread.
func Remove(ctx context.Context, path string) error {
	parent, _, err := Open(filepath.Dir(path))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer unix.Close(parent)

	// Starting from the parent gives the top the same checks as the rest.
	var r remover
	name := filepath.Base(path)
	r.makeAccessible(parent, name)
	if err := walk(ctx, parent, &r, name); err != nil {
		return fmt.Errorf("remove %s: %w", path, err)
	}
	if err := unix.Unlinkat(parent, name, unix.AT_REMOVEDIR); err != nil && !errors.Is(err, unix.ENOENT) {
		return fmt.Errorf("remove %s: %w", path, cmp.Or(r.firstFailure, err))
	}
	return nil
}

type remover struct {
	// owner is that of the top directory, once that has been entered.
	owner        *uint32
	firstFailure error
}

func (r *remover) entries(_ context.Context, parent int, records []byte, directories []string) []string {
	for e := range directoryEntries(records) {
		name, err := e.name(), error(unix.EISDIR)
		if e.kind() != unix.DT_DIR {
			err = unix.Unlinkat(parent, name, 0)
		}
		if !errors.Is(err, unix.EISDIR) {
			r.note(name, err)
		} else if unix.Unlinkat(parent, name, unix.AT_REMOVEDIR) != nil { // An empty one goes, whoever owns it.
			r.makeAccessible(parent, name)
			directories = append(directories, name)
		}
	}
	return directories
}

// makeAccessible lets an agent that is not root empty a read-only directory, such as those of Go's
// module cache. Root has CAP_DAC_OVERRIDE, and changes no mode.
func (r *remover) makeAccessible(parent int, name string) {
	if os.Geteuid() == 0 {
		return
	}
	if fd, _, err := open(parent, name, unix.O_PATH|unix.O_DIRECTORY, unix.RESOLVE_NO_XDEV); err == nil {
		r.note(name, unix.Chmod(fmt.Sprint("/proc/self/fd/", fd), 0o700)) // fchmod fails on O_PATH; see open(2).
		_ = unix.Close(fd)
	}
}

// enter judges the opened directory, so that no rename can put another in its place.
func (r *remover) enter(_ int, name string, stat *unix.Stat_t) bool {
	r.owner = cmp.Or(r.owner, new(stat.Uid))
	if *r.owner != 0 && *r.owner != stat.Uid {
		r.note(name, fmt.Errorf("a directory of user %d: %w", stat.Uid, fs.ErrPermission))
		return false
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
