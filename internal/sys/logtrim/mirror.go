package logtrim

import (
	"cmp"
	"fmt"
)

// From Docker 23, "docker logs --tail" and "--follow" read at the offsets that dockerd has counted, so moving the
// lines breaks both (its daemon/logger/loggerutils/follow.go). A plain "docker logs" reads from the top and stops
// at the first zero, so a hole breaks that. JSON has nothing that a hole could hide in. A mirrored file serves both:
//
//	header | every line since the cut, copied | gap | the last lines, where dockerd wrote them
//
// The copy is made longer as dockerd writes, and the gap moves along ahead of it.

const (
	// mirrorHeader is a record of no stream, which dockerd sends to no client. A container cannot write one. Its
	// first number is the version.
	mirrorHeader = `{"log":"","evictd":"mirror 1 %016x %016x %016x %016x"}` + "\n"
	headerLength = int64(len(mirrorHeader) + 4*(16-len("%016x")))
	// followerLag is how far behind a follower may fall, between two trims, before the gap overtakes it.
	followerLag = 16 << 20
)

// mirror is what the header holds.
type mirror struct {
	// The gap is from copyEnd to gapEnd, and next is the first line that is yet to be copied.
	copyEnd, gapEnd, next int64
	// keep is the least that stays behind the gap.
	keep int64
}

func (f *file) readMirror() (m mirror, mirrored bool) {
	header := make([]byte, headerLength)
	if _, err := f.os.ReadAt(header, 0); err != nil {
		return mirror{}, false
	}
	_, err := fmt.Sscanf(string(header), mirrorHeader, &m.copyEnd, &m.gapEnd, &m.next, &m.keep)
	if err != nil || m.copyEnd < headerLength || m.gapEnd <= m.copyEnd || m.next < m.gapEnd || m.next > f.size() || m.next-m.copyEnd < 2*chunk {
		return mirror{}, false
	}
	return m, true
}

func (f *file) writeMirror(m mirror) error {
	return f.write(fmt.Appendf(nil, mirrorHeader, m.copyEnd, m.gapEnd, m.next, m.keep), 0)
}

// beginMirror frees all before a line, an earlier copy included.
func (f *file) beginMirror(start, keep int64) error {
	if start-headerLength < 2*chunk {
		return nil // The gap could not stay open.
	}
	m := mirror{copyEnd: headerLength, gapEnd: start, next: start, keep: keep}
	// The header goes first if there is room, so that a crash leaves no gap without one.
	_ = f.writeMirror(m)
	if err := f.punch(m.copyEnd, m.gapEnd); err != nil {
		return err
	}
	if err := f.writeMirror(m); err != nil {
		return err
	}
	return cmp.Or(f.extendMirror(&m), f.refresh(start))
}

// extendMirror copies the lines that are there now. After a crash the last chunk is merely copied again.
func (f *file) extendMirror(m *mirror) error {
	// With two chunks to spare, the copy never closes the gap.
	window := min(max(m.keep, followerLag), m.next-m.copyEnd-2*chunk)
	for size := f.size(); m.next < size; {
		if m.next-window-m.gapEnd >= chunk {
			if err := f.punch(max(m.gapEnd/f.block*f.block, m.copyEnd), m.next-window); err != nil {
				return err
			}
			m.gapEnd = m.next - window
		}
		n, err := f.copyChunk(m.copyEnd, m.next)
		if err != nil || n == 0 {
			return err
		}
		m.copyEnd, m.next = m.copyEnd+n, m.next+n
		if err := f.writeMirror(*m); err != nil {
			return err
		}
	}
	return nil
}

// endMirror makes an ordinary file of the copy. dockerd must not have the file open.
func (f *file) endMirror(m mirror) error {
	if err := f.extendMirror(&m); err != nil {
		return err
	}
	// The gap goes first: after a crash a header with no gap is ignored, but a gap with no header would stay.
	if err := f.os.Truncate(m.copyEnd); err != nil {
		return err
	}
	blank, _ := JSON.filler(int(headerLength))
	return f.write(blank, 0)
}
