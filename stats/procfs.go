package stats

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/evictd/evictd/internal/sys/kernelfile"
)

// procReader reads the host's figures through descriptors that stay open, and allocates nothing. proc(5) describes
// the files.
type procReader struct {
	mount  string
	open   map[string]*os.File
	reader kernelfile.Reader
	// arcAbsentUntil puts off the next look for ZFS.
	arcAbsentUntil Instant
}

func (p *procReader) text(name string) ([]byte, error) {
	if p.open[name] == nil {
		file, err := os.Open(filepath.Join(p.mount, name))
		if err != nil {
			return nil, err
		}
		p.open[name] = file
	}
	text, err := p.reader.Read(p.open[name])
	if err != nil { // Its device or module may have gone, and may come back.
		_ = p.open[name].Close()
		delete(p.open, name)
	}
	return text, err
}

// number reads the number that follows the marker, or with no marker the one that starts the file.
func (p *procReader) number(name, marker string) (int64, error) {
	text, err := p.text(name)
	number, ok := kernelfile.After(text, marker)
	if err == nil && !ok {
		err = fmt.Errorf("read %s/%s: %.80q lacks the number", p.mount, name, text)
	}
	return number, err
}

// meminfo is in bytes.
type meminfo struct{ total, available, hugePages, swapTotal, swapFree, activeFile int64 }

func (p *procReader) meminfo() (meminfo, error) {
	text, err := p.text("meminfo")
	if err != nil {
		return meminfo{}, err
	}
	_, hasTotal := kernelfile.Field(text, "MemTotal")
	_, hasAvailable := kernelfile.Field(text, "MemAvailable")
	if !hasTotal || !hasAvailable {
		return meminfo{}, fmt.Errorf("%s/meminfo lacks MemTotal or MemAvailable", p.mount)
	}
	// The file counts in KiB. The cap keeps the sum of two amounts from overflowing.
	amount := func(key string) int64 { return min(kernelfile.Optional(text, key), 1<<50) << 10 }
	return meminfo{amount("MemTotal"), amount("MemAvailable"), amount("Hugetlb"), amount("SwapTotal"), amount("SwapFree"), amount("Active(file)")}, nil
}

// tasks returns how many tasks the host has and may have. The count follows the slash in loadavg.
func (p *procReader) tasks() (count, limit int64, err error) {
	pidMax, pidErr := p.number("sys/kernel/pid_max", "")
	threadsMax, threadsErr := p.number("sys/kernel/threads-max", "")
	count, err = p.number("loadavg", "/")
	return count, min(pidMax, threadsMax), cmp.Or(pidErr, threadsErr, err)
}

// reclaims is a count that rises only while the host, not a cgroup, is short. pgscan_direct will not do, since
// on Linux 7 it counts reclaim at a cgroup's limit too. allocstall does not (do_try_to_free_pages in mm/vmscan.c).
func (p *procReader) reclaims() (count int64, err error) {
	text, err := p.text("vmstat")
	for line := range bytes.Lines(text) {
		if bytes.HasPrefix(line, []byte("allocstall")) || bytes.HasPrefix(line, []byte("pgscan_kswapd")) {
			events, _ := kernelfile.After(line, " ")
			count += events
		}
	}
	return count, err
}
