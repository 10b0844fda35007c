package resident

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// A period is busy or calm by the bytes that it allocates. Neither a scrape nor a list of a full node's pods is busy.
const (
	trimPeriod = 5 * time.Second
	busyBytes  = 4 << 20
	calmBytes  = 512 << 10
)

// Trim returns unused heap to the kernel now. An idle Go program collects only every two minutes.
// madvise(2) refuses MADV_DONTNEED on locked pages, and Go then maps fresh pages over them; see
// sysUnusedOS in runtime/mem_linux.go.
func Trim() {
	runtime.GC() // What is in a sync.Pool survives one collection.
	debug.FreeOSMemory()
}

// TrimWhenCalm gives back the heap's peak after the start and after each busy time, until the context ends.
func TrimWhenCalm(ctx context.Context) {
	ticker := time.NewTicker(trimPeriod)
	defer ticker.Stop()
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	for heap := (peak{due: true}); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if metrics.Read(allocated); heap.passed(allocated[0].Value.Uint64()) {
			Trim()
		}
	}
}

// peak follows the bytes that have been allocated in all.
type peak struct {
	allocated uint64
	due       bool
}

// passed takes the count at the end of each period. It is true once for each peak.
func (p *peak) passed(allocated uint64) bool {
	lately := allocated - p.allocated
	passed := p.due && lately < calmBytes
	p.allocated, p.due = allocated, p.due && !passed || lately >= busyBytes
	return passed
}
