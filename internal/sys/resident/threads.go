// Package resident readies the process for a node that has no memory or PID left to give it.
package resident

import (
	"runtime"
	"sync"
)

// ReserveThreads leaves idle threads with the Go runtime, which keeps them. It would crash
// if it needed a new one and could not start it.
func ReserveThreads(count int) {
	var locked, done sync.WaitGroup
	locked.Add(count)
	for range count {
		done.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		})
	}
	done.Wait()
}
