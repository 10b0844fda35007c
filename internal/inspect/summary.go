package inspect

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubelet/pkg/apis/stats/v1alpha1"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/stats"
)

// KubeletSummary puts a summary in the form of the kubelet's Summary API. The
// working sets are what evictd counts as used, so that they agree with its signals.
func KubeletSummary(node string, summary *stats.Summary, pods []runtime.Entry) v1alpha1.Summary {
	now := stats.Now()
	read := func(signal eviction.Signal) stats.Reading { return signal.Reading(summary, now) }
	filesystem := func(name string) *v1alpha1.FsStats {
		bytes, inodes := eviction.FilesystemSignals(name)
		return filesystemStats(read(bytes), read(inodes))
	}
	out := v1alpha1.Summary{Pods: []v1alpha1.PodStats{}, Node: v1alpha1.NodeStats{
		NodeName: node, StartTime: kubeTime(1),
		Memory:  memoryStats(read(eviction.MemoryAvailable)),
		Fs:      filesystem("nodefs"),
		Runtime: &v1alpha1.RuntimeStats{ImageFs: filesystem("imagefs"), ContainerFs: filesystem("containerfs")},
	}}
	if allocatable := memoryStats(read(eviction.AllocatableMemoryAvailable)); allocatable != nil {
		out.Node.SystemContainers = []v1alpha1.ContainerStats{{Name: v1alpha1.SystemContainerPods, StartTime: out.Node.StartTime, Memory: allocatable}}
	}
	if pids := read(eviction.PIDAvailable); pids.Time != 0 {
		out.Node.Rlimit = &v1alpha1.RlimitStats{Time: kubeTime(pids.Time), MaxPID: &pids.Capacity, NumOfRunningProcesses: new(pids.Capacity - pids.Available)}
	}
	devices := map[uint64]*v1alpha1.FsStats{}
	for _, watched := range summary.Filesystems {
		devices[watched.Device] = filesystem(watched.Name)
	}
	for _, entry := range pods {
		out.Pods = append(out.Pods, podStats(entry, summary.Pods[entry.Pod.UID], out.Node.Fs, devices))
	}
	return out
}

func kubeTime(at stats.Instant) metav1.Time { return metav1.NewTime(at.Wall().Truncate(time.Second)) }

func unsigned(amount int64) *uint64 { return new(uint64(max(amount, 0))) }

func memoryStats(reading stats.Reading) *v1alpha1.MemoryStats {
	if reading.Time == 0 {
		return nil
	}
	return &v1alpha1.MemoryStats{
		Time: kubeTime(reading.Time), AvailableBytes: unsigned(reading.Available), WorkingSetBytes: unsigned(reading.Capacity - reading.Available),
	}
}

func filesystemStats(bytes, inodes stats.Reading) *v1alpha1.FsStats {
	if bytes.Time == 0 {
		return nil
	}
	out := &v1alpha1.FsStats{
		Time: kubeTime(bytes.Time), AvailableBytes: unsigned(bytes.Available), CapacityBytes: unsigned(bytes.Capacity),
		UsedBytes: unsigned(bytes.Capacity - bytes.Available),
	}
	if inodes.Time != 0 {
		out.InodesFree, out.Inodes, out.InodesUsed = unsigned(inodes.Available), unsigned(inodes.Capacity), unsigned(inodes.Capacity-inodes.Available)
	}
	return out
}

func podStats(entry runtime.Entry, usage stats.Pod, nodefs *v1alpha1.FsStats, devices map[uint64]*v1alpha1.FsStats) v1alpha1.PodStats {
	out := v1alpha1.PodStats{
		PodRef:    v1alpha1.PodReference{Name: entry.Pod.Name, Namespace: entry.Pod.Namespace, UID: entry.Pod.UID},
		StartTime: metav1.NewTime(entry.Started), Containers: []v1alpha1.ContainerStats{},
	}
	if usage.Memory.Measured() {
		out.Memory = &v1alpha1.MemoryStats{
			Time: kubeTime(usage.Memory.Time), WorkingSetBytes: unsigned(usage.Memory.Amount),
			UsageBytes: unsigned(usage.Cgroup.Usage), RSSBytes: unsigned(usage.Cgroup.Anonymous),
			PageFaults: unsigned(usage.Cgroup.PageFaults), MajorPageFaults: unsigned(usage.Cgroup.MajorPageFaults),
		}
		if limit := entry.Pod.Limits.Memory; limit > 0 {
			out.Memory.AvailableBytes = unsigned(limit - usage.Memory.Amount)
		}
	}
	if usage.Tasks.Measured() {
		out.ProcessStats = &v1alpha1.ProcessStats{ProcessCount: unsigned(usage.Tasks.Amount)}
	}
	if bytes, inodes := usage.Disk.Total(); bytes.Measured() {
		out.EphemeralStorage = shareOf(nodefs, bytes.Time, bytes.Amount, inodes.Amount)
		addParts(&out, usage.Disk, devices)
	}
	return out
}

// addParts lists the containers and volumes. A container's start is not known, and is left null.
func addParts(out *v1alpha1.PodStats, disk stats.Disk, devices map[uint64]*v1alpha1.FsStats) {
	// A container has a part for each of its instances and log files.
	var sums []stats.Part
	for _, part := range disk.Parts {
		if i := slices.IndexFunc(sums, func(sum stats.Part) bool { return sum.Kind == part.Kind && sum.Name == part.Name }); i >= 0 {
			sums[i].Bytes, sums[i].Inodes = sums[i].Bytes+part.Bytes, sums[i].Inodes+part.Inodes
		} else {
			sums = append(sums, part)
		}
	}
	container := func(name string) *v1alpha1.ContainerStats {
		i := slices.IndexFunc(out.Containers, func(c v1alpha1.ContainerStats) bool { return c.Name == name })
		if i < 0 {
			i, out.Containers = len(out.Containers), append(out.Containers, v1alpha1.ContainerStats{Name: name})
		}
		return &out.Containers[i]
	}
	for _, sum := range sums {
		switch share := shareOf(devices[sum.Device], disk.Time, sum.Bytes, sum.Inodes); sum.Kind {
		case stats.KindLayer:
			container(sum.Name).Rootfs = share
		case stats.KindLogs:
			container(sum.Name).Logs = share
		case stats.KindVolume:
			out.VolumeStats = append(out.VolumeStats, v1alpha1.VolumeStats{Name: sum.Name, FsStats: *share})
		}
	}
}

// shareOf is one consumer's use of a filesystem, which is nil if it is not watched.
func shareOf(filesystem *v1alpha1.FsStats, at stats.Instant, bytes, inodes int64) *v1alpha1.FsStats {
	var share v1alpha1.FsStats
	if filesystem != nil {
		share = *filesystem
	}
	share.Time, share.UsedBytes, share.InodesUsed = kubeTime(at), unsigned(bytes), unsigned(inodes)
	return &share
}
