package logtrim

import (
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// maxNames bounds what is read of a log's directory.
const maxNames = 4096

// generation is the current file, whose age is zero, or a rotated one.
type generation struct {
	name       string
	age        int
	compressed bool
	inode      uint64
	// data is how much of it is no hole.
	data int64
}

// generations returns the files, newest first. It leaves out the age that dockerd is compressing, which has two.
func (l Log) generations(d directory) (found []generation, err error) {
	names, err := d.Readdirnames(maxNames)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	for _, name := range names {
		suffix, related := strings.CutPrefix(name, filepath.Base(l.Path))
		number, compressed := strings.CutSuffix(suffix, ".gz")
		age, _ := strconv.Atoi(strings.TrimPrefix(number, "."))
		if !related || suffix != "" && (age <= 0 || number != "."+strconv.Itoa(age)) {
			continue
		}
		twin := name + ".gz"
		if compressed {
			twin = strings.TrimSuffix(name, ".gz")
		}
		var stat unix.Stat_t
		if unix.Fstatat(d.fd(), name, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil && isPlain(&stat) && (age == 0 || !slices.Contains(names, twin)) {
			found = append(found, generation{name, age, compressed, stat.Ino, min(stat.Size, stat.Blocks*512)})
		}
	}
	slices.SortFunc(found, func(a, b generation) int { return a.age - b.age })
	return found, nil
}
