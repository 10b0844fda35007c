package stats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/internal/sys/dirtree"
)

// The kinds of a container's bytes.
const (
	KindLayer  = "layer"
	KindLogs   = "logs"
	KindVolume = "volume"
)

// unlinkedKind is the kind of bytes in files that are open but have no name.
const unlinkedKind = "unlinked"

// Directory is a tree, or a single file, that a pod is charged for.
type Directory struct {
	// Path is absolute. A link in it fails the measurement, unless Resolve is set.
	Path string
	// Resolve is for a path that an operator gave, such as a unit's StateDirectory.
	// Links in it are followed if root owns them.
	Resolve bool
	// Kind is the key under which the tree appears in BytesByKind.
	Kind string
	// Name, if set, is the container or volume under which the tree appears in Disk.Parts.
	Name string
	// Apart keeps the tree out of the pod's usage, as for a volume in memory. It is still a part.
	Apart bool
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

// sizePod counts unlinked files on the watched devices and on those of the pod's trees.
// It goes on past a failure, and returns the first with all that it could measure.
func sizePod(ctx context.Context, proc string, target Target, watched []uint64) (found tallies, parts []Part, failure error) {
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
		if errors.Is(err, unix.ENOTDIR) {
			fd, stat, err = dirtree.Hold(directory.Path)
		}
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			failure = cmp.Or(failure, err)
			continue
		}
		defer func() { _ = unix.Close(fd) }()
		if (directory.Owner == 0 || directory.Owner == stat.Uid) && sizer.Exclude(&stat) {
			trees = append(trees, tree{directory, fd, stat})
		}
	}

	found = tallies{}
	for _, tree := range trees {
		size, err := sizer.Size(ctx, tree.fd, &tree.stat)
		if err != nil {
			failure = cmp.Or(failure, fmt.Errorf("size %s: %w", tree.Path, err))
		}
		if tree.Name != "" {
			parts = append(parts, Part{Kind: tree.Kind, Name: tree.Name, Device: tree.stat.Dev, Bytes: size.Bytes, Inodes: size.Inodes})
		}
		if !tree.Apart {
			found.add(tree.stat.Dev, tree.Kind, size, tree.Kept)
			watched = append(watched, tree.stat.Dev)
		}
	}

	files, err := unlinkedFiles(ctx, proc, target.Cgroups)
	for file, bytes := range files {
		// Elsewhere, as in /dev/shm, they are memory and not storage.
		if slices.Contains(watched, file.Device) {
			found.add(file.Device, unlinkedKind, dirtree.Size{Bytes: bytes, Inodes: 1}, false)
		}
	}
	return found, parts, cmp.Or(failure, err)
}
