package stats

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/evictd/evictd/internal/sys/kernelfile"
)

// procfs reads the host's figures through descriptors that stay open.
type procfs struct {
	mount  string
	open   map[string]*os.File
	reader kernelfile.Reader
}

func (p *procfs) file(name string) (*os.File, error) {
	if file := p.open[name]; file != nil {
		return file, nil
	}
	file, err := os.Open(filepath.Join(p.mount, name))
	if err == nil {
		p.open[name] = file
	}
	return file, err
}

func (p *procfs) text(name string) ([]byte, error) {
	file, err := p.file(name)
	if err != nil {
		return nil, err
	}
	return p.reader.Read(file)
}

func (p *procfs) number(name string) (int64, error) {
	file, err := p.file(name)
	if err != nil {
		return 0, err
	}
	return p.reader.Number(file)
}

func (p *procfs) close() {
	for _, file := range p.open {
		_ = file.Close()
	}
}

// meminfo is in bytes.
type meminfo struct{ total, available, hugePages, swapTotal, swapFree int64 }

func (p *procfs) meminfo() (meminfo, error) {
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

// tasks returns how many tasks the host has and may have.
func (p *procfs) tasks() (count, limit int64, err error) {
	pidMax, err := p.number("sys/kernel/pid_max")
	if err != nil {
		return 0, 0, err
	}
	threadsMax, err := p.number("sys/kernel/threads-max")
	if err != nil {
		return 0, 0, err
	}
	loadavg, err := p.text("loadavg")
	if err != nil {
		return 0, 0, err
	}
	count, ok := kernelfile.After(loadavg, "/")
	if !ok {
		return 0, 0, fmt.Errorf("%s/loadavg has no task count", p.mount)
	}
	return count, min(pidMax, threadsMax), nil
}

// reclaimScans counts the pages scanned because the host, not a cgroup, was short.
func (p *procfs) reclaimScans() (int64, error) {
	text, err := p.text("vmstat")
	return kernelfile.Optional(text, "pgscan_kswapd") + kernelfile.Optional(text, "pgscan_direct"), err
}
