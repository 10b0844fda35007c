package inspect

import (
	"testing"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

func TestSummaryListsContainersAndVolumes(t *testing.T) {
	now := stats.Now()
	summary := &stats.Summary{
		Filesystems: []stats.Filesystem{{Name: "nodefs", Device: 1, Bytes: stats.Reading{Time: now, Available: 60, Capacity: 100}}},
		Pods: map[string]stats.Pod{"uid": {Disk: stats.Disk{Time: now, Parts: []stats.Part{
			{Kind: stats.KindLayer, Name: "app", Device: 1, Bytes: 10},
			{Kind: stats.KindLogs, Name: "app", Device: 1, Bytes: 1},
			{Kind: stats.KindLogs, Name: "app", Device: 1, Bytes: 2},
			{Kind: stats.KindVolume, Name: "app", Device: 2, Bytes: 7},
		}}}},
	}
	got := KubeletSummary("node", summary, []runtime.Entry{{Pod: pod.Pod{Ref: pod.Ref{UID: "uid"}}}}).Pods[0]
	if len(got.Containers) != 1 || len(got.VolumeStats) != 1 {
		t.Fatalf("got %+v, want one container and one volume", got)
	}
	if c := got.Containers[0]; *c.Rootfs.UsedBytes != 10 || *c.Rootfs.CapacityBytes != 100 || *c.Logs.UsedBytes != 3 {
		t.Errorf("the container has a layer of %d in %d and logs of %d, want 10 in 100 and 3", *c.Rootfs.UsedBytes, *c.Rootfs.CapacityBytes, *c.Logs.UsedBytes)
	}
	if v := got.VolumeStats[0]; *v.UsedBytes != 7 || v.CapacityBytes != nil {
		t.Errorf("the volume is %+v, want 7 bytes on a filesystem of unknown size", v)
	}
}
