package dirtree

import (
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// maxLinks is the kernel's own limit on the links in one path; see path_resolution(7).
const maxLinks = 40

// ResolveTrusted replaces the links that root owns in an absolute path. Any other
// link stays, for [Open] to refuse: its owner could point it at anything.
func ResolveTrusted(path string) string {
	resolved, rest := "/", strings.Split(path, "/")
	for links := 0; len(rest) > 0; {
		next := filepath.Join(resolved, rest[0])
		rest = rest[1:]
		var stat unix.Stat_t
		if links < maxLinks && unix.Lstat(next, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFLNK && stat.Uid == 0 {
			if target, err := os.Readlink(next); err == nil {
				links++
				rest = append(strings.Split(target, "/"), rest...)
				if filepath.IsAbs(target) {
					resolved = "/"
				}
				continue
			}
		}
		resolved = next
	}
	return resolved
}
