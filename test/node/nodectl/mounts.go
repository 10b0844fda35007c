package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/test/node/internal/cgtree"
	"github.com/evictd/evictd/test/node/internal/wire"
)

type mount struct{ kind, target, options string }

func mountAll(node wire.Node) error {
	// Nothing mounted here may reach the host, and nothing run here may fill or delete its files.
	if err := seal("/"); err != nil {
		return err
	}
	// Taken hold of first, as it may lie in a directory that is about to be covered.
	binaries, err := unix.OpenTree(unix.AT_FDCWD, node.Binaries, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return fmt.Errorf("open %s: %w", node.Binaries, err)
	}
	// Detached, not merely covered, so that mountinfo lists only the node's own cgroups.
	if err := unix.Unmount(cgtree.Root, unix.MNT_DETACH); err != nil {
		return fmt.Errorf("unmount %s: %w", cgtree.Root, err)
	}

	for _, m := range append([]mount{
		{"proc", "/proc", ""},
		{"tmpfs", "/run", "mode=755"},
		{"tmpfs", "/mnt", "mode=755"},
		{"tmpfs", "/var/lib", "mode=755"},
		{"tmpfs", "/var/log", "mode=755"},
		{"tmpfs", "/tmp", "mode=1777"},
		{"tmpfs", "/dev/shm", "mode=1777"},
	}, cgroupMounts(node)...) {
		if err := os.MkdirAll(m.target, 0o755); err != nil {
			return err
		}
		if err := unix.Mount(m.kind, m.target, m.kind, 0, m.options); err != nil {
			return fmt.Errorf("mount %s on %s: %w", m.kind, m.target, err)
		}
	}

	if err := os.Mkdir(wire.BinDir, 0o755); err != nil {
		return err
	}
	if err := unix.MoveMount(binaries, "", unix.AT_FDCWD, wire.BinDir, unix.MOVE_MOUNT_F_EMPTY_PATH); err != nil {
		return fmt.Errorf("mount %s: %w", wire.BinDir, err)
	}
	// Most kernel settings are the whole machine's.
	if err := unix.Mount("/proc/sys", "/proc/sys", "", unix.MS_BIND, ""); err != nil {
		return fmt.Errorf("bind /proc/sys: %w", err)
	}
	return seal("/proc/sys")
}

func seal(path string) error {
	attributes := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY, Propagation: unix.MS_PRIVATE}
	if err := unix.MountSetattr(unix.AT_FDCWD, path, unix.AT_RECURSIVE, &attributes); err != nil {
		return fmt.Errorf("make %s private and read-only: %w", path, err)
	}
	return nil
}

func cgroupMounts(node wire.Node) []mount {
	if node.Cgroups.V2 {
		return []mount{{"cgroup2", cgtree.Root, ""}}
	}
	mounts := []mount{{"tmpfs", cgtree.Root, "mode=755"}}
	for _, group := range node.Cgroups.Groups {
		target := filepath.Join(cgtree.Root, group.MountName())
		switch {
		case strings.HasPrefix(group.Controllers, "name="):
			mounts = append(mounts, mount{"cgroup", target, "none," + group.Controllers})
		case group.Controllers != "":
			mounts = append(mounts, mount{"cgroup", target, group.Controllers})
		case !node.PureV1:
			mounts = append(mounts, mount{"cgroup2", target, ""})
		}
	}
	return mounts
}
