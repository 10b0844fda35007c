package stats

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/internal/sys/dirtree"
	"github.com/evictd/evictd/internal/sys/kernelfile"
)

// unlinkedFiles returns the size of each nameless file that the pod holds open. One
// that its parent holds too, such as a rotated log, was inherited and is not the pod's.
func unlinkedFiles(ctx context.Context, proc string, groups cgroups.Set) (map[dirtree.Identity]int64, error) {
	processes, err := groups.Processes()
	files := map[dirtree.Identity]int64{}
	for _, pid := range processes {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		eachUnlinked(proc, pid, func(file dirtree.Identity, bytes int64) { files[file] = bytes })
	}
	if len(files) == 0 {
		return nil, err
	}
	outsiders := map[int]bool{}
	for _, pid := range processes {
		parent := kernelfile.ParentPID(proc, pid)
		if _, inside := slices.BinarySearch(processes, parent); !inside && !outsiders[parent] {
			outsiders[parent] = true
			eachUnlinked(proc, parent, func(file dirtree.Identity, _ int64) { delete(files, file) })
		}
	}
	return files, err
}

// eachUnlinked goes through a process's descriptors. Processes and descriptors go at
// any time, so errors are not failures.
func eachUnlinked(proc string, pid int, found func(file dirtree.Identity, bytes int64)) {
	descriptors, err := os.Open(filepath.Join(proc, strconv.Itoa(pid), "fd"))
	if err != nil {
		return
	}
	defer func() { _ = descriptors.Close() }()
	links, _ := descriptors.Readdirnames(-1)
	fd := int(descriptors.Fd())
	var name [unix.PathMax]byte
	for _, link := range links {
		// proc(5): the link of an unlinked file ends in " (deleted)". Neither readlink nor a statx(2) from the
		// cache waits for a dead mount.
		if n, err := unix.Readlinkat(fd, link, name[:]); err != nil || !bytes.HasSuffix(name[:n], []byte(" (deleted)")) {
			continue
		}
		var stat unix.Statx_t
		if unix.Statx(fd, link, unix.AT_STATX_DONT_SYNC, unix.STATX_BASIC_STATS, &stat) == nil && stat.Nlink == 0 {
			found(dirtree.Identity{Device: unix.Mkdev(stat.Dev_major, stat.Dev_minor), Inode: stat.Ino}, int64(stat.Blocks)*dirtree.BlockSize)
		}
	}
}
