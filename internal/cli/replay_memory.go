package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"
)

// maxReplayHeap is over twice what 4096 pods with the longest names take.
const maxReplayHeap = 192 << 20

// limitReplayHeap makes the command fail past maxReplayHeap. No limit on the file's size would do:
// three bytes of JSON decode to a whole pod, and each threshold ranks every pod. Decoding cannot be
// interrupted, so it runs on until the process exits.
func limitReplayHeap(cmd *cobra.Command) {
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		debug.SetMemoryLimit(maxReplayHeap * 2 / 3) // So that garbage does not count.
		done := make(chan error, 1)
		go func() { done <- run(cmd, args) }()
		for memory := new(runtime.MemStats); memory.HeapAlloc <= maxReplayHeap; runtime.ReadMemStats(memory) {
			select {
			case err := <-done:
				return err
			case <-time.After(5 * time.Millisecond):
			}
		}
		return usageError{fmt.Errorf("%s: replaying it takes more than the limit of %d MiB of memory", args[0], maxReplayHeap>>20)}
	}
}
