package logtrim

import (
	"errors"

	"golang.org/x/sys/unix"
)

const (
	// collapseTries is how many blocks back a boundary is sought whose distance from the line can be filled.
	collapseTries = 3
	// maxChase bounds how much a rewrite copies of what a writer appends meanwhile.
	maxChase = 64 << 20
)

// collapse removes the blocks before a line in one step, so a writer that appends loses nothing. What is left of
// the line's block becomes filler. Only ext4, XFS and a few others can do it; see fallocate(2).
func (f *file) collapse(start int64) error {
	for boundary, try := start/f.block*f.block, 0; boundary > 0 && try < collapseTries; boundary, try = boundary-f.block, try+1 {
		filler, ok := f.format.filler(int(start - boundary))
		if !ok {
			continue
		}
		// The filler comes first, since a follower starts again from the top as soon as the file shrinks.
		if f.write(filler, boundary) != nil || unix.Fallocate(f.fd, unix.FALLOC_FL_COLLAPSE_RANGE, 0, boundary) != nil {
			break
		}
		return f.refresh(start - boundary)
	}
	return f.rewrite(start)
}

// rewrite copies the lines to the top, and truncates the file after them. What a writer appends between the last
// read and the truncation is lost.
func (f *file) rewrite(start int64) error {
	var length int64
	for end, punched := f.size()+maxChase, false; start+length < end; {
		n, err := f.copyChunk(length, start+length)
		switch {
		case errors.Is(err, unix.ENOSPC) && !punched:
			// The filesystem copies on write, or the top of the file is a hole.
			punched, err = true, f.punch(length, start+length)
		case n == 0:
			end = 0
		default:
			length += n
		}
		if err != nil {
			return err
		}
	}
	return f.os.Truncate(length)
}
