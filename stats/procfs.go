package stats

import (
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
}

func (p *procReader) text(name string) ([]byte, error) {
	if p.open[name] == nil {
		file, err := os.Open(filepath.Join(p.mount, name))
		if err != nil {
			return nil, err
		}
		p.open[name] = file
	}
	return p.reader.Read(p.open[name])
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
type meminfo struct{ total, available, hugePages, swapTotal, swapFree int64 }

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
	bytes := func(key string) int64 { return min(kernelfile.Optional(text, key), 1<<50) << 10 }
	return meminfo{bytes("MemTotal"), bytes("MemAvailable"), bytes("Hugetlb"), bytes("SwapTotal"), bytes("SwapFree")}, nil
}

// tasks returns how many tasks the host has and may have. The count follows the slash in loadavg.
func (p *procReader) tasks() (count, limit int64, err error) {
	pidMax, pidErr := p.number("sys/kernel/pid_max", "")
	threadsMax, threadsErr := p.number("sys/kernel/threads-max", "")
	count, err = p.number("loadavg", "/")
	return count, min(pidMax, threadsMax), cmp.Or(pidErr, threadsErr, err)
}

// reclaimScans counts the pages scanned because the host, not a cgroup, was short.
func (p *procReader) reclaimScans() (int64, error) {
	text, err := p.text("vmstat")
	return kernelfile.Optional(text, "pgscan_kswapd") + kernelfile.Optional(text, "pgscan_direct"), err
}
