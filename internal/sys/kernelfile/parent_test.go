package kernelfile

import (
	"os"
	"testing"
)

func TestParentPIDIsZeroOnlyWithoutAProcess(t *testing.T) {
	if got := ParentPID("/proc", os.Getpid()); got != os.Getppid() {
		t.Errorf("got %d, want %d", got, os.Getppid())
	}
	if got := ParentPID(t.TempDir(), os.Getpid()); got != 0 {
		t.Errorf("got %d for a process that has ended", got)
	}
}
