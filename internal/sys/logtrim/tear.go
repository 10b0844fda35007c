package logtrim

import (
	"os"

	"golang.org/x/sys/unix"
)

// A full disk tears the record that is being written, and the next is joined to the half. Readers stop there.
// Truncating would not do, since a busy writer tears another record in the room that this makes.

// findTear returns the offset and length of the half record at the end of the file, if there is one.
func (f *file) findTear() (at, length int64) {
	size := f.size()
	from := max(size-chunk, 0)
	text, err := f.read(from)
	first := f.format.firstRecord(text)
	if err != nil || first < 0 {
		return 0, 0
	}
	half := text[first+f.format.whole(text[first:]):]
	if len(half) == 0 || f.format.firstRecord(half) >= 0 {
		return 0, 0
	}
	at = from + int64(len(text)-len(half))
	// A write waits for the one that is under way, so a record that is still half there after it is torn.
	if _ = f.write(half[:1], at); f.size() != size {
		return 0, 0
	}
	return at, int64(len(half))
}

// closeTear moves the lines from start on over a half record at the end, and returns where they then begin.
func (f *file) closeTear(start int64, fixedOffsets bool) (int64, error) {
	at, length := f.findTear()
	if length == 0 {
		return start, nil
	}
	if err := f.punch(0, start); err != nil {
		return 0, err
	}
	for end := at; end > start; end -= chunk {
		from := max(end-chunk, start)
		text, err := f.read(from)
		if err == nil {
			err = f.write(text[:min(int64(len(text)), end-from)], from+length)
		}
		if err != nil {
			return 0, err
		}
	}
	if start += length; !fixedOffsets || f.hasPositionedWriter() {
		return start, nil
	}
	return f.shorten(start, length)
}

// shorten takes out of the file's length the bytes of a write that failed, which dockerd has not counted. Only whole
// blocks can be taken from the top, so the difference is appended as filler. It returns where start then is.
func (f *file) shorten(start, length int64) (int64, error) {
	blocks := ((length+padOverhead)/f.block + 1) * f.block
	if blocks >= start || unix.Fallocate(f.fd, unix.FALLOC_FL_COLLAPSE_RANGE, 0, blocks) != nil {
		return start, nil //nolint:nilerr // The count stays as the full disk left it, and the trim can go on.
	}
	filler, _ := f.format.filler(int(blocks - length))
	_, err := unix.Pwritev2(f.fd, [][]byte{filler}, 0, unix.RWF_APPEND)
	return start - blocks, os.NewSyscallError("append", err)
}
