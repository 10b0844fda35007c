package dirtree

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// Only the kernel writes listings, so the input is what a user chooses: the names.
func FuzzDirectoryEntries(f *testing.F) {
	f.Add("./../.../.a/..a/new\nline/1234/12345/"+strings.Repeat("n", 255), byte(0xff))
	f.Fuzz(func(t *testing.T, names string, padding byte) {
		var records []byte
		for name := range strings.FieldsFuncSeq(names, func(r rune) bool { return r == '/' || r == 0 }) {
			name = name[:min(len(name), unix.NAME_MAX)]
			record := slices.Repeat([]byte{padding}, (nameOffset+len(name)+8)&^7)
			record[0] = 1 // ParseDirent may skip inode 0.
			binary.NativeEndian.PutUint16(record[lengthOffset:], uint16(len(record)))
			copy(record[nameOffset:], name+"\x00")
			records = append(records, record...)
		}
		var got []string
		for e := range directoryEntries(records) {
			if got = append(got, e.name()); e.kind() != padding {
				t.Errorf("%q has type %d, want %d", e.name(), e.kind(), padding)
			}
		}
		if _, _, want := unix.ParseDirent(records, -1, nil); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
