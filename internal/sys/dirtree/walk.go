// Package dirtree sizes and removes directory trees that their owners may be
// changing meanwhile. It follows no link and enters no mount, at any depth.
package dirtree

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"
)

// heldLevels is how many directories a walk keeps open. It returns to deeper ones
// through "..", so that no depth can use up the descriptors.
const heldLevels = 64

const forListing = unix.O_RDONLY | unix.O_DIRECTORY

// Identity tells a file from every other.
type Identity struct{ Device, Inode uint64 }

func identityOf(stat *unix.Stat_t) Identity { return Identity{stat.Dev, stat.Ino} }

// Open opens a directory by an absolute path that has no link in it.
func Open(path string) (fd int, stat unix.Stat_t, err error) { return openPath(path, forListing) }

// Hold is Open for a file of any type, which it does not open for reading.
func Hold(path string) (fd int, stat unix.Stat_t, err error) { return openPath(path, unix.O_PATH) }

func openPath(path string, flags uint64) (fd int, stat unix.Stat_t, err error) {
	if fd, stat, err = open(unix.AT_FDCWD, path, flags, 0); err != nil {
		err = fmt.Errorf("open %s: %w", path, err)
	}
	return fd, stat, err
}

func open(parent int, name string, flags, resolve uint64) (fd int, stat unix.Stat_t, err error) {
	how := unix.OpenHow{Flags: flags | unix.O_CLOEXEC, Resolve: resolve | unix.RESOLVE_NO_SYMLINKS}
	for fd, err = unix.Openat2(parent, name, &how); errors.Is(err, unix.EINTR); {
		fd, err = unix.Openat2(parent, name, &how)
	}
	if err != nil {
		return -1, stat, err
	}
	if err = unix.Fstat(fd, &stat); err != nil {
		_ = unix.Close(fd)
		return -1, stat, err
	}
	return fd, stat, nil
}

type visitor interface {
	// entries sees each listing, and appends the names of the directories to try to enter.
	entries(ctx context.Context, parent int, records []byte, directories []string) []string
	// enter says whether to go on into a directory that has been opened.
	enter(fd int, name string, stat *unix.Stat_t) bool
	// leave follows the last entry of a directory.
	leave(parent int, name string)
}

type level struct {
	// fd is -1 while the directory is closed. Closing that does nothing.
	fd       int
	name     string
	identity Identity
	pending  []string
}

type walker struct {
	visitor visitor
	levels  []level
	listing *listing
	// listed counts the bytes of listings since the walk last gave way.
	listed int
}

// walk visits the named subdirectories of an open directory or, given no name, all
// that is in it. The descriptor stays the caller's.
func walk(ctx context.Context, top int, v visitor, names ...string) (err error) {
	w := walker{visitor: v, levels: []level{{fd: top, pending: names}}, listing: listings.Get().(*listing)}
	defer func() {
		listings.Put(w.listing)
		for _, l := range w.levels[1:] {
			_ = unix.Close(l.fd)
		}
	}()
	if len(names) == 0 {
		err = w.list(ctx)
	}
	for err == nil {
		switch {
		case len(w.current().pending) > 0:
			err = w.descend(ctx)
		case len(w.levels) > 1:
			w.ascend()
		default:
			return nil
		}
	}
	return err
}

func (w *walker) current() *level { return &w.levels[len(w.levels)-1] }

func (w *walker) list(ctx context.Context) error {
	current := w.current()
	for ctx.Err() == nil {
		n, err := unix.Getdents(current.fd, w.listing[:])
		switch {
		case errors.Is(err, unix.EINTR):
			continue
		case n == 0, errors.Is(err, unix.ENOENT):
			return nil
		case err != nil:
			return fmt.Errorf("list a directory: %w", err)
		}
		current.pending = w.visitor.entries(ctx, current.fd, w.listing[:n], current.pending)
		// Short system calls keep the processor, for which the agent's loop may be waiting.
		if w.listed += n; w.listed >= len(w.listing)/2 {
			w.listed = 0
			runtime.Gosched()
		}
	}
	return ctx.Err()
}

func (w *walker) descend(ctx context.Context) error {
	parent := w.current()
	name := parent.pending[len(parent.pending)-1]
	parent.pending = parent.pending[:len(parent.pending)-1]

	fd, stat, err := open(parent.fd, name, forListing, unix.RESOLVE_NO_XDEV)
	switch {
	case slices.Contains([]error{unix.ENOENT, unix.ENOTDIR, unix.ELOOP, unix.EXDEV, unix.EACCES}, err):
		return nil // Gone, replaced, a mount, or not readable.
	case err != nil:
		return fmt.Errorf("open a directory: %w", err)
	case !w.visitor.enter(fd, name, &stat):
		return unix.Close(fd)
	}
	if len(w.levels) > heldLevels {
		_ = unix.Close(parent.fd)
		parent.fd = -1
	}
	w.levels = append(w.levels, level{fd: fd, name: name, identity: identityOf(&stat)})
	return w.list(ctx)
}

func (w *walker) ascend() {
	child := *w.current()
	defer unix.Close(child.fd)
	w.levels = w.levels[:len(w.levels)-1]
	parent := w.current()
	if parent.fd < 0 {
		fd, stat, err := open(child.fd, "..", forListing, unix.RESOLVE_NO_XDEV)
		if err != nil || identityOf(&stat) != parent.identity {
			// The child was moved, perhaps out of the tree. Only held levels are safe.
			_ = unix.Close(fd)
			w.levels = w.levels[:heldLevels]
			return
		}
		parent.fd = fd
	}
	w.visitor.leave(parent.fd, child.name)
}
