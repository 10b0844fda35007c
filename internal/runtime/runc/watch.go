package runc

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// changes are to a directory's entries, since runc renames each state file into place
// (libcontainer/container_linux.go).
const changes = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVED_TO | unix.IN_MOVED_FROM | unix.IN_DELETE_SELF | unix.IN_MOVE_SELF | unix.IN_ONLYDIR

// Watch leaves a detached container that ends to the periodic list, as that changes no file.
func (d *daemon) Watch(ctx context.Context, changed func()) error {
	for ctx.Err() == nil {
		if err := d.watchFrom(ctx, nearestDirectory(d.root), changed); err != nil {
			return fmt.Errorf("watch %s: %w", d.root, err)
		}
	}
	return nil
}

// watchFrom watches the root or, while that is missing, its nearest ancestor. It returns nil when another
// directory is the nearest.
func (d *daemon) watchFrom(ctx context.Context, anchor string, changed func()) error {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return err
	}
	events := os.NewFile(uintptr(fd), "inotify")
	defer func() { _ = events.Close() }()
	defer context.AfterFunc(ctx, func() { _ = events.SetReadDeadline(time.Now()) })()

	for buffer := make([]byte, 4096); ; {
		_, err := unix.InotifyAddWatch(fd, anchor, changes)
		if nearestDirectory(d.root) != anchor {
			return nil
		} else if err != nil {
			return err
		}
		ids, _ := containerIDs(d.root) // List reports a failure.
		for _, id := range ids {
			if _, err := unix.InotifyAddWatch(fd, filepath.Join(d.root, id), changes); err != nil && !os.IsNotExist(err) {
				return err
			}
		}
		changed()
		if _, err := events.Read(buffer); err != nil {
			return err
		}
	}
}

func nearestDirectory(path string) string {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			break
		}
	}
	return path
}
