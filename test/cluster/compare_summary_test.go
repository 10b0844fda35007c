//go:build daemons

package cluster

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"

	summary "k8s.io/kubelet/pkg/apis/stats/v1alpha1"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// figure is a number in a summary, and how far from the kubelet's the agent's may be.
type figure struct{ value, tolerance int64 }

// The two measure up to 15 s apart, in which the daemons' own memory and files move.
const (
	nodeMemoryTolerance = 32 * node.MiB
	podMemoryTolerance  = 2 * node.MiB
	nodeDiskTolerance   = node.MiB
	podDiskTolerance    = 64 * node.KiB
	inodeTolerance      = 16
)

func figuresOf(s summary.Summary) map[string]figure {
	figures := map[string]figure{}
	add := func(name string, value *uint64, tolerance int64) {
		if value != nil {
			figures[name] = figure{int64(*value), tolerance}
		}
	}
	memory := func(name string, m *summary.MemoryStats, tolerance int64) {
		if m != nil {
			add(name+" working set", m.WorkingSetBytes, tolerance)
			add(name+" available", m.AvailableBytes, tolerance)
		}
	}
	filesystem := func(name string, fs *summary.FsStats) {
		if fs != nil {
			add(name+" capacity", fs.CapacityBytes, 0)
			add(name+" available", fs.AvailableBytes, nodeDiskTolerance)
			add(name+" inodes", fs.Inodes, 0)
			add(name+" free inodes", fs.InodesFree, inodeTolerance)
		}
	}
	share := func(name string, fs *summary.FsStats) {
		if fs != nil {
			add(name+" bytes", fs.UsedBytes, podDiskTolerance)
			add(name+" inodes", fs.InodesUsed, inodeTolerance)
		}
	}

	memory("node", s.Node.Memory, nodeMemoryTolerance)
	filesystem("nodefs", s.Node.Fs)
	if s.Node.Runtime != nil {
		filesystem("imagefs", s.Node.Runtime.ImageFs)
	}
	for _, c := range s.Node.SystemContainers {
		if c.Name == summary.SystemContainerPods {
			memory("pods", c.Memory, 2*podMemoryTolerance)
		}
	}
	if s.Node.Rlimit != nil && s.Node.Rlimit.MaxPID != nil {
		figures["node PIDs"] = figure{value: *s.Node.Rlimit.MaxPID}
	}
	for _, p := range s.Pods {
		name := p.PodRef.Name
		memory(name, p.Memory, podMemoryTolerance)
		share(name+" storage", p.EphemeralStorage)
		if p.ProcessStats != nil {
			add(name+" processes", p.ProcessStats.ProcessCount, 0)
		}
		for _, c := range p.Containers {
			share(name+" layer", c.Rootfs)
			share(name+" logs", c.Logs)
		}
		for _, volume := range p.VolumeStats {
			share(name+" "+volume.Name, &volume.FsStats)
		}
	}
	return figures
}

// compareFigures waits until just the listed figures differ, as the kubelet's lag. Those that are
// unsettled may or may not.
func compareFigures(t *testing.T, f *fixture, agent *agenttest.Agent, listed map[string]string, unsettled ...string) {
	t.Helper()
	var ours, theirs map[string]figure
	nodetest.Eventually(t, func() (err error) {
		var own summary.Summary
		agent.Decode("/stats/summary", &own)
		ours, theirs = figuresOf(own), figuresOf(f.Summary())
		all := maps.Clone(ours)
		maps.Copy(all, theirs)
		for _, name := range slices.Sorted(maps.Keys(all)) {
			a, weHave := ours[name]
			b, theyHave := theirs[name]
			agree := weHave && theyHave && max(a.value-b.value, b.value-a.value) <= a.tolerance
			if _, isListed := listed[name]; agree == isListed && !slices.Contains(unsettled, name) || !weHave || !theyHave {
				err = errors.Join(err, fmt.Errorf("%s: the agent has %d (%t), the kubelet %d (%t); listed as %q", name, a.value, weHave, b.value, theyHave, listed[name]))
			}
		}
		return err
	})
	for _, name := range []string{"writer layer bytes", "reader scratch bytes"} {
		if theirs[name].value < 8*node.MiB {
			t.Errorf("%s is %d, so agreement on it shows nothing", name, theirs[name].value)
		}
	}
	for name, difference := range listed {
		differs(t, difference, fmt.Sprintf("%s is %d for the kubelet, and %d for the agent", name, theirs[name].value, ours[name].value))
	}
}

func compareSummaries(t *testing.T, f *fixture) {
	f.launch(hogPod("writer", "--memory-initial 32Mi --disk-initial 8Mi"), hogPod("reader", "--reread 64Mi --dir /scratch"))
	f.WaitOutput("reader", "cached")

	listed := map[string]string{"node PIDs": "A node in a cgroup", "writer processes": "Process counts", "reader processes": "Process counts"}
	compareFigures(t, f, f.startAgent("--reserve-size=0", "--memory-accounting=workingSet"), listed)
	for _, name := range []string{"node working set", "node available", "pods working set", "pods available", "reader working set"} {
		listed[name] = "Page cache"
	}
	// The writer has active cache too if it was the first to read its program.
	compareFigures(t, f, f.startAgent("--reserve-size=0"), listed, "writer working set")
}
