package stats

import (
	"bytes"
	"os"
	"path/filepath"

	"github.com/evictd/evictd/internal/sys/kernelfile"
)

// pagesetsRest is how many times as long as it took a reading of zoneinfo is not repeated. The file is long on a
// large machine, and takes each zone's lock.
const pagesetsRest = 10

// measurePagesets updates Summary.PerCPUFree. It goes with the reading of the pods, since the lists change most when
// a pod starts or ends. They lower MemAvailable, and no cgroup's counter.
func (p *Provider) measurePagesets(accounting Accounting) {
	began := Now()
	p.nodeMu.Lock()
	affected, resting := !accounting.WorkingSet && !p.node.memoryLimited, began < p.node.pagesetsDue
	p.nodeMu.Unlock()
	if resting {
		return
	}
	var pages int64
	if affected {
		zones, _ := os.ReadFile(filepath.Join(p.config.Proc, "zoneinfo")) // Without it they count as in use.
		// Each processor's pageset in each zone has one count; see zoneinfo_show_print in mm/vmstat.c.
		for line := range bytes.Lines(zones) {
			pages += kernelfile.Optional(bytes.TrimLeft(line, " "), "count")
		}
	}
	p.nodeMu.Lock()
	defer p.nodeMu.Unlock()
	p.node.pagesetsDue = began.Add(pagesetsRest * Now().Sub(began))
	p.mu.Lock()
	defer p.mu.Unlock()
	p.summary.PerCPUFree = pages * int64(os.Getpagesize())
}
