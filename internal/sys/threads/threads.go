// Package threads readies the process for a node that has no PID left to give it.
package threads

import (
	"runtime"
	"sync"
)

// Reserve leaves idle threads with the Go runtime, which keeps them. It would crash
// if it needed a new one and could not start it.
func Reserve(count int) {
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
