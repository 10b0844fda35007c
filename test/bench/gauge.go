package main

import (
	"bytes"
	"errors"
	"io"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/internal/sys/kernelfile"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// gauge reads what a node has left of a resource, from outside the node.
type gauge func() (int64, error)

// The caches that each contender's signal counts as free.
var (
	reclaimableCaches = []string{"active_file", "inactive_file", "slab_reclaimable"}
	kubeletCaches     = []string{"inactive_file"}
)

// cachePeriod is between two readings of memory.stat, which costs far more than the usage does.
const cachePeriod = 10 * time.Millisecond

func memoryGauge(j *job, n *nodetest.Node, caches []string) gauge {
	usageFile, prefix := "/memory.usage_in_bytes", "total_"
	if n.Layout() == node.V2 {
		usageFile, prefix = "/memory.current", ""
	}
	limit, err := n.MemoryLimit()
	j.check(err)
	usage := openInNode(j, n, n.CgroupRoot("memory")+usageFile, os.O_RDONLY)
	stat := openInNode(j, n, n.CgroupRoot("memory")+"/memory.stat", os.O_RDONLY)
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

func diskGauge(j *job, n *nodetest.Node) gauge {
	fd := int(openInNode(j, n, "/var/lib", os.O_RDONLY).Fd())
	return func() (int64, error) {
		var fs unix.Statfs_t
		err := unix.Fstatfs(fd, &fs)
		return int64(fs.Bavail) * fs.Bsize, os.NewSyscallError("fstatfs", err)
	}
}

func openInNode(j *job, n *nodetest.Node, path string, flags int) (file *os.File) {
	j.check(n.Do(func() (err error) {
		file, err = os.OpenFile(path, flags, 0o644)
		return err
	}))
	j.Cleanup(func() { j.check(file.Close()) })
	return file
}
