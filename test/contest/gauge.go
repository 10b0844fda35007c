package contest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/internal/sys/kernelfile"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// Gauge reads what a node has left of a resource, from outside the node.
type Gauge func() (int64, error)

// The caches that each contender's signal counts as free.
var (
	ReclaimableCaches = []string{"active_file", "inactive_file", "slab_reclaimable"}
	KubeletCaches     = []string{"inactive_file"}
)

// cachePeriod is between two readings of memory.stat, which costs far more than the usage does.
const cachePeriod = 10 * time.Millisecond

// MemoryGauge reads what is left of the node's memory, with these caches counted as free.
func MemoryGauge(t testing.TB, n *nodetest.Node, caches []string) Gauge {
	usageFile, prefix := "/memory.usage_in_bytes", "total_"
	if n.Layout() == node.V2 {
		usageFile, prefix = "/memory.current", ""
	}
	limit, err := n.MemoryLimit()
	nodetest.Check(t, err)
	usage := openInNode(t, n, n.CgroupRoot("memory")+usageFile, os.O_RDONLY)
	stat := openInNode(t, n, n.CgroupRoot("memory")+"/memory.stat", os.O_RDONLY)
	buffer := make([]byte, 8<<10)
	read := func(file *os.File) ([]byte, error) {
		size, err := file.ReadAt(buffer, 0)
		if errors.Is(err, io.EOF) {
			err = nil
		}
		return buffer[:size], err
	}

	var cached int64
	var cachedAt time.Time
	return func() (int64, error) {
		if time.Since(cachedAt) >= cachePeriod {
			text, err := read(stat)
			if err != nil {
				return 0, err
			}
			cached, cachedAt = 0, time.Now()
			for _, key := range caches {
				cached += kernelfile.Optional(text, prefix+key)
			}
		}
		text, err := read(usage)
		used, parseErr := strconv.ParseInt(string(bytes.TrimSpace(text)), 10, 64)
		return limit - used + cached, errors.Join(err, parseErr)
	}
}

// DiskGauge reads what is left on /var/lib.
func DiskGauge(t testing.TB, n *nodetest.Node) Gauge {
	fd := int(openInNode(t, n, "/var/lib", os.O_RDONLY).Fd())
	return func() (int64, error) {
		var fs unix.Statfs_t
		err := unix.Fstatfs(fd, &fs)
		return int64(fs.Bavail) * fs.Bsize, os.NewSyscallError("fstatfs", err)
	}
}

// FeedMeminfo replaces the node's /proc/meminfo, which describes the whole machine, with a file for
// earlyoom. Each reading of the gauge that it returns rewrites that file.
func FeedMeminfo(t testing.TB, n *nodetest.Node, read Gauge) Gauge {
	limit, err := n.MemoryLimit()
	nodetest.Check(t, err)
	const path = "/run/meminfo"
	file := openInNode(t, n, path, os.O_WRONLY|os.O_CREATE)
	var text []byte
	feed := func() (int64, error) {
		available, err := read()
		if err == nil {
			text = fmt.Appendf(text[:0], "MemTotal: %12d kB\nMemAvailable: %12d kB\nSwapTotal: 0 kB\nSwapFree: 0 kB\n", limit/node.KiB, available/node.KiB)
			_, err = file.WriteAt(text, 0)
		}
		return available, err
	}
	_, err = feed()
	nodetest.Check(t, err)
	nodetest.Check(t, n.Mount(path, "/proc/meminfo", "", unix.MS_BIND, ""))
	return feed
}

func openInNode(t testing.TB, n *nodetest.Node, path string, flags int) (file *os.File) {
	nodetest.Check(t, n.Do(func() (err error) {
		file, err = os.OpenFile(path, flags, 0o644)
		return err
	}))
	t.Cleanup(func() { nodetest.Check(t, file.Close()) })
	return file
}
