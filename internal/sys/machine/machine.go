// Package machine reports cadvisor's facts about the machine and its filesystems. It reads
// them only when asked, and a read that hangs holds up neither its caller nor another read.
package machine

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/cadvisor/lib/fs"
	_ "github.com/google/cadvisor/lib/fs/btrfs/install" // Each plugin adds types of filesystem to lib/fs.
	_ "github.com/google/cadvisor/lib/fs/overlay/install"
	_ "github.com/google/cadvisor/lib/fs/tmpfs/install"
	_ "github.com/google/cadvisor/lib/fs/vfs/install"
	"github.com/google/cadvisor/lib/machine"
	"github.com/google/cadvisor/lib/utils/sysfs"
	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
	"k8s.io/klog/v2"
)

// Info describes the whole machine, whatever cgroup stands for the node. Amounts are in bytes.
// What could not be read is zero.
type Info struct {
	CPUs           int          `json:"cpus"`
	MemoryCapacity uint64       `json:"memoryCapacity"`
	SwapCapacity   uint64       `json:"swapCapacity"`
	KernelVersion  string       `json:"kernelVersion"`
	OSVersion      string       `json:"osVersion"`
	Filesystems    []Filesystem `json:"filesystems"`
}

// Filesystem describes what is mounted at one place.
type Filesystem struct {
	Mount  string `json:"mount"`
	Device string `json:"device"`
	Type   string `json:"type"`
	// Capacity and Inodes are nil for a type that no plugin measures, such as FUSE or NFS.
	Capacity *uint64 `json:"capacity"`
	Inodes   *uint64 `json:"inodes"`
}

// countCPUs reads several files of sysfs for each CPU, so it does that once.
var countCPUs = sync.OnceValue(func() int {
	_, count, _ := machine.GetTopology(sysfs.NewRealSysFs())
	return count
})

// cadvisor logs through klog, whose writes to standard error could block.
func init() { klog.SetLogger(klog.Logger{}) }

// Describe returns the machine, with the filesystem at each of the mount points.
func Describe(mounts []string) Info {
	info := cached("", readHost)
	info.Filesystems = make([]Filesystem, len(mounts))
	for i, mount := range mounts {
		info.Filesystems[i] = cached(mount, func() Filesystem { return readFilesystem(mount) })
		info.Filesystems[i].Mount = mount
	}
	return info
}

func readHost() Info {
	info := Info{CPUs: countCPUs(), KernelVersion: machine.KernelVersion(), OSVersion: machine.ContainerOsVersion()}
	info.MemoryCapacity, _ = machine.GetMachineMemoryCapacity()
	info.SwapCapacity, _ = machine.GetMachineSwapCapacity()
	return info
}

// readFilesystem calls the plugin itself. fs.FsInfo knows only the first mount point of a device,
// gives ext4 and xfs the type "vfs", and calls stat on any mount, even one of FUSE or NFS.
func readFilesystem(path string) (found Filesystem) {
	// A btrfs subvolume is a device of its own but need not be a mount point, so ancestors count.
	mounts, _ := mountinfo.GetMounts(func(m *mountinfo.Info) (skip, stop bool) {
		return !strings.HasPrefix(path+"/", strings.TrimSuffix(m.Mountpoint, "/")+"/"), false
	})
	longest := 0
	for _, m := range mounts {
		if len(m.Mountpoint) >= longest { // A mount is listed after one that it covers.
			longest, found = len(m.Mountpoint), Filesystem{Device: m.Source, Type: m.FSType}
		}
	}
	// The plugins give up on statfs after 2 s and leave a goroutine in it. Making the call here
	// first keeps this read in flight instead, so that no other is started.
	if plugin := fs.GetPluginForFsType(found.Type); plugin != nil && unix.Statfs(path, new(unix.Statfs_t)) == nil {
		if stats, _ := plugin.GetStats(found.Device, fs.PartitionInfo{Mountpoint: path, FsType: found.Type}); stats != nil {
			found.Capacity, found.Inodes = &stats.Capacity, stats.Inodes
		}
	}
	return found
}

const (
	// maxAge bounds the reads that callers can cause, however many they are.
	maxAge = time.Second
	// readTimeout is how long after its start a read is waited for.
	readTimeout = 250 * time.Millisecond
)

// results has a *result for each read that is in flight or younger than maxAge.
var results sync.Map

type result struct {
	value atomic.Value
	// ready is closed when the read has finished or timed out.
	ready <-chan struct{}
}

// cached shares one read among the callers with a key. While that is late it returns the zero value.
func cached[T any](key string, read func() T) T {
	ctx, finish := context.WithTimeout(context.Background(), readTimeout)
	stored, shared := results.LoadOrStore(key, &result{ready: ctx.Done()})
	r := stored.(*result)
	defer finish()
	if !shared {
		go func() {
			r.value.Store(read())
			finish()
			time.AfterFunc(maxAge, func() { results.Delete(key) })
		}()
	}
	<-r.ready
	value, _ := r.value.Load().(T)
	return value
}
