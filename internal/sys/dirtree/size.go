package dirtree

import (
	"cmp"
	"context"
	"sync"

	"golang.org/x/sys/unix"
)

// BlockSize is the unit of st_blocks; see inode(7).
const BlockSize = 512

// Size is what the kernel charges for some files: a sparse file costs only its
// blocks, and a file with several names is counted once.
type Size struct{ Bytes, Inodes int64 }

func (s *Size) add(blocks int64) {
	s.Bytes += blocks * BlockSize
	s.Inodes++
}

// Sizer sizes trees, one at a time, counting nothing twice even if they overlap.
type Sizer struct {
	// mu guards seen, which has the tops of trees, and the files that have several names.
	mu   sync.Mutex
	seen map[Identity]bool

	device uint64
	size   Size
	worker *worker
}

// Exclude keeps a directory out of the trees that contain it, and reports whether
// it was new. Call it for the top of every tree before sizing any.
func (s *Sizer) Exclude(stat *unix.Stat_t) bool { return s.claim(identityOf(stat)) }

func (s *Sizer) claim(file Identity) (fresh bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.seen == nil {
		s.seen = map[Identity]bool{}
	}
	fresh, s.seen[file] = !s.seen[file], true
	return fresh
}

// Size sizes a directory from [Open], itself included, or a file from [Hold].
func (s *Sizer) Size(ctx context.Context, fd int, stat *unix.Stat_t) (Size, error) {
	s.device, s.size, s.worker = stat.Dev, Size{}, nil
	s.size.add(stat.Blocks)
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		return s.size, nil
	}
	err := walk(ctx, fd, s)
	rest := s.worker.finish()
	err = cmp.Or(err, ctx.Err()) // The worker may have stopped short.
	return Size{s.size.Bytes + rest.Bytes, s.size.Inodes + rest.Inodes}, err
}

func (s *Sizer) entries(ctx context.Context, parent int, records []byte, directories []string) []string {
	if s.worker == nil && s.size.Inodes >= largeTree {
		s.worker = startWorker(ctx, s)
	}
	taken := s.worker.take(parent, records)
	for e := range directoryEntries(records) {
		if taken && !e.mayBeDirectory() {
			continue
		}
		// A known directory gets no stat, which would hang on a dead mount.
		if e.kind() == unix.DT_DIR || s.countFile(parent, e, &s.size) {
			directories = append(directories, e.name())
		}
	}
	return directories
}

// countFile adds an entry to the total, unless it turns out to be a directory.
func (s *Sizer) countFile(parent int, e entry, total *Size) (isDirectory bool) {
	var stat unix.Statx_t
	if !e.stat(parent, &stat) {
		return false
	}
	if stat.Mode&unix.S_IFMT == unix.S_IFDIR {
		return true
	}
	file := Identity{unix.Mkdev(stat.Dev_major, stat.Dev_minor), stat.Ino}
	if file.Device == s.device && (stat.Nlink <= 1 || s.claim(file)) {
		total.add(int64(stat.Blocks))
	}
	return false
}

func (s *Sizer) enter(_ int, _ string, stat *unix.Stat_t) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.seen[identityOf(stat)] {
		return false
	}
	s.size.add(stat.Blocks)
	return true
}

func (*Sizer) leave(int, string) {}
