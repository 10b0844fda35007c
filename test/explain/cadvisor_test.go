package explain

import (
	"errors"
	"fmt"
	iofs "io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/cadvisor/lib/container"
	"github.com/google/cadvisor/lib/container/libcontainer"
	"github.com/google/cadvisor/lib/fs"
	"github.com/google/cadvisor/lib/fs/vfs"
	"github.com/google/cadvisor/lib/machine"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/hungfs"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

type filesystemFacts struct {
	Mount, Device, Type string
	Capacity, Inodes    int64
}

type machineFacts struct {
	CPUs, MemoryCapacity     int64
	KernelVersion, OSVersion string
	Filesystems              []filesystemFacts
}

// awaitFilesystem returns the facts once they give the mount that type.
func awaitFilesystem(t *testing.T, a *agenttest.Agent, mount, kind string) (facts machineFacts, found filesystemFacts) {
	t.Helper()
	nodetest.Eventually(t, func() error {
		var status struct{ Machine machineFacts }
		a.Decode("/v1/status", &status)
		facts = status.Machine
		for _, found = range facts.Filesystems {
			if found.Mount == mount && found.Type == kind && facts.KernelVersion != "" {
				return nil
			}
		}
		return fmt.Errorf("no %s on %s in %+v", kind, mount, facts)
	})
	return facts, found
}

func differs(what string, own *int64, cadvisors uint64, tolerance int64) error {
	if own == nil {
		return fmt.Errorf("%s is unknown", what)
	}
	if difference := *own - int64(cadvisors); max(difference, -difference) > tolerance {
		return fmt.Errorf("%s is %d, and %d by cadvisor", what, *own, cadvisors)
	}
	return nil
}

// memoryCgroupOf returns the pod's directory on the host.
func memoryCgroupOf(t *testing.T, uid string) (found string) {
	t.Helper()
	_ = filepath.WalkDir("/sys/fs/cgroup", func(path string, _ iofs.DirEntry, _ error) error {
		if strings.HasPrefix(filepath.Base(path), "pod-"+uid) {
			if _, err := os.Stat(path + "/memory.stat"); err == nil {
				found = path
			}
		}
		return nil
	})
	if found == "" {
		t.Fatalf("pod %s has no memory cgroup", uid)
	}
	return found
}

func TestReadingsAgreeWithCadvisor(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	a := agenttest.Start(t, n, "--memory-accounting=workingSet")
	a.Hold("tenant", "-- hog --memory 60Mi --disk 30Mi --fallocate")
	scratch, cgroup := a.Scratch("tenant"), memoryCgroupOf(t, a.PodUID("tenant"))
	n.Run(node.Shell("cd " + scratch + " && mkdir -p a/b && echo text >a/b/file && ln a/b/file hard && ln -s /usr soft && truncate -s 1G sparse"))
	_, nodefs := awaitFilesystem(t, a, "/var/lib", "ext4")
	manager, err := libcontainer.NewCgroupManager("", map[string]string{"": cgroup, "memory": cgroup})
	nodetest.Check(t, err)
	handler := libcontainer.NewHandler(manager, "/", 0, container.MetricSet{container.MemoryUsageMetrics: {}})

	nodetest.Eventually(t, func() error {
		var directory fs.UsageInfo
		nodetest.Check(t, n.Do(func() (err error) {
			directory, err = fs.GetDirUsage(scratch)
			return err
		}))
		used, err := handler.GetStats()
		nodetest.Check(t, err)
		status := a.Status()
		return errors.Join(
			differs("the capacity of nodefs", status.Signal("nodefs.available").Capacity, uint64(nodefs.Capacity), 0),
			differs("the count of its inodes", status.Signal("nodefs.inodesFree").Capacity, uint64(nodefs.Inodes), 0),
			differs("the pod's storage", status.Pods[0].EphemeralStorage, directory.Bytes, 0),
			differs("the count of the pod's inodes", status.Pods[0].Inodes, directory.Inodes, 0),
			// The kernel charges a cgroup in batches for each CPU.
			differs("the pod's working set", status.Pods[0].Memory, used.Memory.WorkingSet, node.MiB),
		)
	})
}

func TestFreeSpaceAgreesWithCadvisor(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	a := agenttest.Start(t, n)
	a.Hold("tenant", "-- hog --disk 30Mi --fallocate")
	// cadvisor calls statfs on another thread, which is on the host.
	var disk *os.File
	nodetest.Check(t, n.Do(func() (err error) {
		disk, err = os.Open("/var/lib")
		return err
	}))
	defer disk.Close()
	nodetest.Eventually(t, func() error {
		_, _, available, _, inodesFree, err := vfs.GetVfsStats(fmt.Sprint("/proc/self/fd/", disk.Fd()))
		status := a.Status()
		return errors.Join(err,
			differs("nodefs.available", status.Signal("nodefs.available").Available, available, 0),
			differs("nodefs.inodesFree", status.Signal("nodefs.inodesFree").Available, inodesFree, 0))
	})
}

// The node runs nothing but the agent, with a limit that leaves the machine's memory as its capacity.
func TestMemoryCapacityAgreesWithCadvisor(t *testing.T) {
	capacity, err := machine.GetMachineMemoryCapacity()
	nodetest.Check(t, err)
	a := agenttest.Start(t, nodetest.New(t, node.Config{Memory: 2 * int64(capacity)}))
	nodetest.Check(t, differs("the capacity of memory", a.Status().Signal("memory.available").Capacity, capacity, 0))
	if facts, _ := awaitFilesystem(t, a, "/var/lib", "ext4"); facts.MemoryCapacity != int64(capacity) || facts.CPUs < int64(runtime.NumCPU()) ||
		facts.KernelVersion != machine.KernelVersion() || facts.OSVersion == "" {
		t.Errorf("the machine is given as %+v", facts)
	}
}

func TestStatusDescribesAFilesystemMountedAfterTheStart(t *testing.T) {
	const mount = "/mnt/my data"
	n := nodetest.New(t, node.Config{Disks: []node.Disk{{}, {Path: mount, Size: 32 * node.MiB}}})
	a := agenttest.Start(t, n, "--filesystem=data="+mount)
	_, disk := awaitFilesystem(t, a, mount, "ext4")
	if !strings.HasPrefix(disk.Device, "/dev/loop") {
		t.Errorf("the disk is given as %+v", disk)
	}
	nodetest.Check(t, n.AddDisk(node.Disk{Path: mount, Size: 8 * node.MiB, Inodes: 99, Tmpfs: true}))
	if _, got := awaitFilesystem(t, a, mount, "tmpfs"); got != (filesystemFacts{mount, "tmpfs", "tmpfs", 8 * node.MiB, 99}) {
		t.Errorf("the new filesystem is given as %+v", got)
	}
	nodetest.Eventually(t, func() error {
		if text := evictd(n, 1000, "status"); !strings.Contains(text, " swap, Linux ") || !strings.Contains(text, "/var/lib (ext4), tmpfs on /mnt/my data (tmpfs)") {
			return fmt.Errorf("the machine is not given: %s", text)
		}
		return nil
	})
}

func TestStatusDescribesAHungMountWithoutTouchingIt(t *testing.T) {
	const mount = "/mnt/hung"
	n := nodetest.New(t, node.Config{})
	hung := hungfs.Mount(t, n, mount)
	a := agenttest.Start(t, n, "--filesystem=data="+mount, "--eviction-hard=data.available<10%")
	a.AwaitCondition("DiskPressure", "False")
	hung.Hang()
	defer hung.Resume()
	nodetest.Throughout(t, 3*time.Second, func() error {
		awaitFilesystem(t, a, mount, "fuse")
		if stuck := hung.Stuck(); stuck > 1 {
			return fmt.Errorf("%d calls are stuck, want only that of the signal", stuck)
		}
		return nil
	})
}
