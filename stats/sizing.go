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
	"github.com/evictd/evictd/internal/sys/extents"
	"github.com/evictd/evictd/internal/sys/superblock"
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
	// borrowed is the part of all the bytes that shares blocks with other files, and so took no space.
	borrowed int64
	byKind   map[string]int64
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

// tree is a directory that has been opened.
type tree struct {
	Directory
	on   dirtree.Tree
	fd   int
	stat unix.Stat_t
}

func openTree(directory Directory) (t tree, err error) {
	if directory.Resolve {
		directory.Path = dirtree.ResolveTrusted(directory.Path)
	}
	t.Directory = directory
	if t.fd, t.stat, err = dirtree.Open(t.Path); errors.Is(err, unix.ENOTDIR) {
		t.fd, t.stat, err = dirtree.Hold(t.Path)
	}
	if err != nil {
		return t, err
	}
	filesystem, err := superblock.Of(t.fd)
	if err != nil {
		_ = unix.Close(t.fd)
		return t, fmt.Errorf("size %s: %w", t.Path, err)
	}
	t.on = dirtree.Tree{Device: filesystem.Device, Reflinks: extents.Reflinks(filesystem.Type), Kept: t.Kept || t.Apart}
	return t, nil
}

// sizePod counts unlinked files on the watched devices and on those of the pod's trees.
// It goes on past a failure, and returns the first with all that it could measure.
func sizePod(ctx context.Context, proc string, target Target, watched []uint64) (found tallies, parts []Part, failure error) {
	sizer := dirtree.Sizer{Since: target.Started}
	var trees []tree
	for _, directory := range target.Directories {
		t, err := openTree(directory)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			failure = cmp.Or(failure, err)
			continue
		}
		defer func() { _ = unix.Close(t.fd) }()
		if (t.Owner == 0 || t.Owner == t.stat.Uid) && sizer.Exclude(&t.stat) {
			trees = append(trees, t)
		}
	}

	found = tallies{}
	var layer uint64
	reflinks := map[uint64]bool{}
	for _, t := range trees {
		size, err := sizer.SizeTree(ctx, t.fd, &t.stat, t.on)
		if err != nil {
			failure = cmp.Or(failure, fmt.Errorf("size %s: %w", t.Path, err))
		}
		if t.Name != "" {
			parts = append(parts, Part{Kind: t.Kind, Name: t.Name, Device: t.on.Device, Bytes: size.Bytes, Inodes: size.Inodes})
		}
		if !t.Apart {
			found.add(t.on.Device, t.Kind, size, t.Kept)
			watched, reflinks[t.on.Device] = append(watched, t.on.Device), t.on.Reflinks
		}
		if t.Kind == KindLayer {
			layer = cmp.Or(layer, t.on.Device)
		}
	}

	files, err := unlinkedFiles(ctx, proc, target)
	for identity, file := range files {
		if file.layer {
			file.device = cmp.Or(layer, file.device)
		}
		// Elsewhere, as in /dev/shm, they are memory and not storage.
		if slices.Contains(watched, file.device) {
			found.add(file.device, unlinkedKind, file.size(ctx, &sizer, identity, dirtree.Tree{Device: file.device, Reflinks: reflinks[file.device]}), false)
		}
	}
	for device, shared := range sizer.Shared() {
		if sum := found[device]; sum != nil {
			if shared.Repeated > 0 {
				if written, known := bytesWritten(proc, target); known {
					shared = shared.MadeAtMost(written)
				}
			}
			sum.kept.Bytes += shared.Stays.Bytes
			sum.kept.Inodes += shared.Stays.Inodes
			sum.borrowed = shared.Borrowed
		}
	}
	return found, parts, cmp.Or(failure, err)
}
