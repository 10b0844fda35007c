package dirtree

import (
	"context"

	"golang.org/x/sys/unix"
)

// BlockSize is the unit of st_blocks.
const BlockSize = 512

// Size is what the kernel charges for some files: a sparse file costs only its
// blocks, and a file with several names is counted once.
type Size struct{ Bytes, Inodes int64 }

// Sizer sizes trees, counting nothing twice even if they overlap.
type Sizer struct {
	// seen has the tops of trees, and the files that have several names.
	seen   map[Identity]bool
	device uint64
	size   Size
}

// Exclude keeps a directory out of the trees that contain it, and reports whether
// it was new. Call it for the top of every tree before sizing any.
func (s *Sizer) Exclude(stat *unix.Stat_t) bool {
	if s.seen == nil {
		s.seen = map[Identity]bool{}
	}
	fresh := !s.seen[IdentityOf(stat)]
	s.seen[IdentityOf(stat)] = true
	return fresh
}

// Size sizes a directory from [Open], itself included, or a file from [Hold].
func (s *Sizer) Size(ctx context.Context, fd int, stat *unix.Stat_t) (Size, error) {
	s.device, s.size = stat.Dev, Size{}
	s.count(stat)
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		return s.size, nil
	}
	err := walk(ctx, fd, s)
	return s.size, err
}

func (s *Sizer) count(stat *unix.Stat_t) {
	s.size.Bytes += stat.Blocks * BlockSize
	s.size.Inodes++
}

func (s *Sizer) entry(parent int, name string, isDirectory bool) bool {
	if isDirectory {
		return true // Without a stat, which would hang on a dead mount.
	}
	var stat unix.Stat_t
	if unix.Fstatat(parent, name, &stat, unix.AT_SYMLINK_NOFOLLOW|unix.AT_NO_AUTOMOUNT) != nil {
		return false
	}
	if stat.Mode&unix.S_IFMT == unix.S_IFDIR {
		return true
	}
	if stat.Dev == s.device && (stat.Nlink <= 1 || s.Exclude(&stat)) {
		s.count(&stat)
	}
	return false
}

func (s *Sizer) enter(_ int, stat *unix.Stat_t) bool {
	if s.seen[IdentityOf(stat)] {
		return false
	}
	s.count(stat)
	return true
}

func (*Sizer) leave(int, string) {}
