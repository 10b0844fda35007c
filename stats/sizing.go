package stats

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/internal/dirtree"
)

// unlinkedKind is the kind of bytes in files that are open but have no name.
const unlinkedKind = "unlinked"

// Directory is a tree that a pod is charged for.
type Directory struct {
	// Path is absolute. A link in it fails the measurement, unless Resolve is set.
	Path string
	// Resolve is for a path that an operator gave, such as a unit's StateDirectory.
	// Links in it are followed if root owns them.
	Resolve bool
	// Kind is the key under which the tree appears in BytesByKind.
	Kind string
	// Kept means that the tree stays when the pod is evicted.
	Kept bool
	// Owner, unless zero, is the user who must own the directory for it to count.
	Owner uint32
}

type tally struct {
	all, kept dirtree.Size
	byKind    map[string]int64
}

// tallies is keyed by device.
type tallies map[uint64]*tally

func (t tallies) add(device uint64, kind string, size dirtree.Size, kept bool) {
	if t[device] == nil {
		t[device] = &tally{byKind: map[string]int64{}}
	}
	sum := t[device]
	sum.byKind[kind] += size.Bytes
	sum.all.Bytes += size.Bytes
	sum.all.Inodes += size.Inodes
	if kept {
		sum.kept.Bytes += size.Bytes
		sum.kept.Inodes += size.Inodes
	}
}

func sizePod(ctx context.Context, proc string, target Target) (tallies, error) {
	type tree struct {
		Directory
		fd   int
		stat unix.Stat_t
	}
	var sizer dirtree.Sizer
	var trees []tree
	for _, directory := range target.Directories {
		if directory.Resolve {
			directory.Path = dirtree.ResolveTrusted(directory.Path)
		}
		fd, stat, err := dirtree.Open(directory.Path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		defer func() { _ = unix.Close(fd) }()
		if (directory.Owner == 0 || directory.Owner == stat.Uid) && sizer.Exclude(&stat) {
			trees = append(trees, tree{directory, fd, stat})
		}
	}

	found := tallies{}
	for _, tree := range trees {
		size, err := sizer.Size(ctx, tree.fd, &tree.stat)
		if err != nil {
			return nil, fmt.Errorf("size %s: %w", tree.Path, err)
		}
		found.add(tree.stat.Dev, tree.Kind, size, tree.Kept)
	}

	processes, err := target.Cgroup.Processes()
	seen := map[dirtree.Identity]bool{}
	for _, pid := range processes {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		found.addUnlinked(filepath.Join(proc, strconv.Itoa(pid), "fd"), seen)
	}
	return found, err
}

// addUnlinked charges the nameless files among a process's descriptors. Processes
// and descriptors go at any time, so errors are not failures.
func (t tallies) addUnlinked(descriptors string, seen map[dirtree.Identity]bool) {
	entries, _ := os.ReadDir(descriptors)
	for _, entry := range entries {
		link := filepath.Join(descriptors, entry.Name())
		// Reading the link and a stat from the cache cannot hang on a dead mount.
		if name, _ := os.Readlink(link); !strings.HasSuffix(name, " (deleted)") || strings.HasPrefix(name, "/memfd:") {
			continue
		}
		var stat unix.Statx_t
		if unix.Statx(unix.AT_FDCWD, link, unix.AT_STATX_DONT_SYNC, unix.STATX_BASIC_STATS, &stat) != nil || stat.Nlink != 0 {
			continue
		}
		if file := (dirtree.Identity{Device: unix.Mkdev(stat.Dev_major, stat.Dev_minor), Inode: stat.Ino}); !seen[file] {
			seen[file] = true
			t.add(file.Device, unlinkedKind, dirtree.Size{Bytes: int64(stat.Blocks) * dirtree.BlockSize, Inodes: 1}, false)
		}
	}
}
