package resident

import (
	"runtime"
	"runtime/debug"
)

// Trim returns unused heap to the kernel now. An idle Go program collects only every two minutes.
// madvise(2) refuses MADV_DONTNEED on locked pages, and Go then maps fresh pages over them; see
// sysUnusedOS in runtime/mem_linux.go.
func Trim() {
	runtime.GC() // What is in a sync.Pool survives one collection.
	debug.FreeOSMemory()
}
