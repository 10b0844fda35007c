package dirtree

import (
	"bytes"
	"encoding/binary"
	"iter"

	"golang.org/x/sys/unix"
)

// Offsets in struct linux_dirent64.
const (
	lengthOffset = 16
	typeOffset   = 18
	nameOffset   = 19
)

// directoryEntries yields each name in the result of getdents64, and whether the
// filesystem says that it is a directory. Some filesystems never say so.
func directoryEntries(records []byte) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		for len(records) > nameOffset {
			record := records[:binary.NativeEndian.Uint16(records[lengthOffset:])]
			records = records[len(record):]
			name, _, _ := bytes.Cut(record[nameOffset:], []byte{0})
			if string(name) != "." && string(name) != ".." && !yield(string(name), record[typeOffset] == unix.DT_DIR) {
				return
			}
		}
	}
}
