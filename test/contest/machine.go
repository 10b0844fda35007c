package contest

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"

	"github.com/evictd/evictd/test/node"
)

// DescribeMachine names the hardware and the kernel, for the foot of a table.
func DescribeMachine() string {
	kernel, _ := os.ReadFile("/proc/sys/kernel/osrelease") // What cannot be read is left blank.
	release, _, _ := strings.Cut(strings.TrimSpace(string(kernel)), "-")
	layout := node.Layout("no")
	if layouts, err := node.Layouts(); err == nil {
		layout = layouts[0]
	}
	return fmt.Sprintf("%d processors (%s), %.0f GiB, Linux %s, %s cgroups", runtime.NumCPU(), procField("/proc/cpuinfo", "model name"),
		ProcMiB("/proc/meminfo", "MemTotal")/1024, release, layout)
}

// procField returns the value of the first line of the form "key: value".
func procField(path, key string) string {
	content, _ := os.ReadFile(path)
	for line := range strings.Lines(string(content)) {
		if name, value, _ := strings.Cut(line, ":"); strings.TrimSpace(name) == key {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// ProcMiB reads a size from a file such as /proc/meminfo.
func ProcMiB(path, key string) float64 {
	kiB, _ := strconv.ParseFloat(strings.TrimSuffix(procField(path, key), " kB"), 64)
	return kiB / 1024
}
