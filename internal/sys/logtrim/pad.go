package logtrim

import (
	"cmp"
	"encoding/binary"
)

const (
	// padLength is whole blocks, and less than the 1,000,000 bytes that dockerd takes for a record (its
	// daemon/logger/local/read.go).
	padLength = 15 << 16
	// padField opens field 15, of bytes, which dockerd does not know. Its length follows in three bytes.
	padField = 15<<3 | 2
	// padOverhead is what a pad has beside that field's bytes.
	padOverhead = 2*lengthBytes + 4
)

// pad turns all before a line of the local driver into records that are holes but for their ends. They are of no
// stream, so dockerd sends them to no client.
func (f *file) pad(start int64) error {
	if err := f.punch(0, start); err != nil {
		return err
	}
	// The first is longer, so that each one's end shares a block with the start of the next.
	for at, length := int64(0), int64(padLength+lengthBytes); start-at >= padOverhead; at, length = at+length, padLength {
		if start-at < length+padOverhead {
			length = start - at
		}
		head, foot := padEnds(length)
		if err := cmp.Or(f.write(head, at), f.write(foot, at+length-lengthBytes)); err != nil {
			return err
		}
	}
	return f.refresh(start)
}

// padEnds returns the first and last bytes of a pad. Those between them may be anything.
func padEnds(length int64) (head, foot []byte) {
	inner, foot := length-padOverhead, binary.BigEndian.AppendUint32(nil, uint32(length-2*lengthBytes))
	return append(foot[:lengthBytes:lengthBytes], padField, byte(inner)|0x80, byte(inner>>7)|0x80, byte(inner>>14)), foot
}
