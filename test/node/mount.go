package node

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Mount is mount(2) in the node. A missing target is made as a directory. A descriptor named
// in options, as for FUSE, is one of the calling process.
func (n *Node) Mount(source, target, kind string, flags uintptr, options string) error {
	return n.Do(func() error {
		if _, err := os.Stat(target); err != nil {
			if err := os.MkdirAll(target, 0o755); err != nil {
				return err
			}
		}
		if err := unix.Mount(source, target, kind, flags, options); err != nil {
			return fmt.Errorf("mount %s on %s: %w", source, target, err)
		}
		return nil
	})
}

// Share shows a directory of the host at target, read-only, even one that the node has covered.
func (n *Node) Share(dir, target string) error {
	tree, err := unix.OpenTree(unix.AT_FDCWD, dir, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return fmt.Errorf("open %s: %w", dir, err)
	}
	defer unix.Close(tree)
	attributes := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY, Propagation: unix.MS_PRIVATE}
	if err := unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH, &attributes); err != nil {
		return fmt.Errorf("make %s private and read-only: %w", dir, err)
	}
	return n.Do(func() error {
		if err := os.MkdirAll(target, 0o755); err != nil {
			return err
		}
		return os.NewSyscallError("mount "+target, unix.MoveMount(tree, "", unix.AT_FDCWD, target, unix.MOVE_MOUNT_F_EMPTY_PATH))
	})
}

// Unmount detaches the uppermost mount on target, even if it is in use.
func (n *Node) Unmount(target string) error {
	return n.Do(func() error { return os.NewSyscallError("unmount "+target, unix.Unmount(target, unix.MNT_DETACH)) })
}

// MountReadOnly covers a directory with a read-only view of itself, until Unmount. Files that
// are open already stay writable.
func (n *Node) MountReadOnly(dir string) error {
	if err := n.Mount(dir, dir, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
		return err
	}
	return n.Mount(dir, dir, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY, "")
}

// Override makes an existing file, such as /proc/meminfo, read as content. A later call
// rewrites it in place, so that a reader who keeps it open sees the change.
func (n *Node) Override(path, content string) error {
	standIn := filepath.Join("/run/overrides", url.PathEscape(path))
	if !n.Exists(standIn) {
		if !n.Exists(path) {
			return fmt.Errorf("override %s: %w", path, os.ErrNotExist)
		}
		if err := n.WriteFile(standIn, content); err != nil {
			return err
		}
		return n.Mount(standIn, path, "", unix.MS_BIND, "")
	}
	return n.Do(func() error {
		file, err := os.OpenFile(standIn, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		// Cut afterwards, so that no reader finds it empty.
		_, err = file.WriteString(content)
		return errors.Join(err, file.Truncate(int64(len(content))), file.Close())
	})
}
