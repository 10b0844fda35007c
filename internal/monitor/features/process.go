package features

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// readProcess asks /proc, since a filter may forbid the calls that say the same.
func readProcess() (p process) {
	version, _ := os.ReadFile("/proc/sys/kernel/osrelease") // Without it, the kernel is taken to be old.
	_, _ = fmt.Sscanf(string(version), "%d.%d", &p.kernel[0], &p.kernel[1])
	status, _ := os.ReadFile("/proc/self/status")
	for line := range strings.Lines(string(status)) {
		var mode int
		if _, err := fmt.Sscanf(line, "Seccomp: %d", &mode); err == nil {
			p.filtered = mode == unix.SECCOMP_MODE_FILTER
		}
		_, _ = fmt.Sscanf(line, "CapEff: %x", &p.capabilities) // Another line leaves it alone.
	}
	return p
}
