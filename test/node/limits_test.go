package node_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func TestLayoutShowsTheLimitsAtItsRoot(t *testing.T) {
	nodetest.EachLayout(t, func(t *testing.T, layout node.Layout) {
		n := nodetest.New(t, node.Config{Layout: layout, Memory: 128 * node.MiB, PIDs: 99})
		limit, home := "/memory.limit_in_bytes", ":/"
		if layout == node.V2 {
			limit, home = "/memory.max", ":/init"
			// Refused if the root held a process.
			n.WriteFile("/sys/fs/cgroup/cgroup.subtree_control", "+memory +pids")
		}
		expect(t, "memory limit", n.ReadFile(n.CgroupRoot("memory")+limit), "134217728\n")
		expect(t, "PID limit", n.ReadFile(n.CgroupRoot("pids")+"/pids.max"), "99\n")
		expect(t, "cgroup2 mounted", strings.Contains(n.ReadFile("/proc/1/mounts"), "cgroup2"), layout != node.V1)
		for line := range strings.FieldsSeq(n.Run(node.Cmd("cat", "/proc/self/cgroup", "/proc/1/cgroup"))) {
			if !strings.HasSuffix(line, home) {
				t.Errorf("a process is in %s, want %s", line, home)
			}
		}
	})
}

func TestOOMKillIsCountedAfterItsCgroupHasGone(t *testing.T) {
	n := nodetest.New(t, node.Config{Memory: 64 * node.MiB})
	expect(t, "kills at first", n.OOMKills(), 0)
	if n.Layout() == node.V2 {
		n.WriteFile("/sys/fs/cgroup/cgroup.subtree_control", "+memory")
	}
	pod := n.CgroupRoot("memory") + "/pod"
	n.Run(node.Cmd("mkdir", pod))

	p := n.Start(node.Shell("echo $$ >" + pod + "/cgroup.procs; exec hog --memory 256Mi"))
	expect(t, "status", p.Wait(), killed)
	kills := n.OOMKills()
	expectBetween(t, "kills", kills, 1, 2) // Two threads may each find the limit.
	n.Run(node.Cmd("rmdir", pod))
	expectBetween(t, "kills once the cgroup has gone", n.OOMKills(), 1, kills)
}

func TestNodeWithNoFreePIDStillTakesCommands(t *testing.T) {
	n := nodetest.New(t, node.Config{PIDs: 64})
	n.Start(node.Cmd("hog", "--fork-storm")).WaitOutput("fork failed")
	nodetest.Eventually(t, func() error {
		if used := n.PIDsUsed(); used != 64 {
			return fmt.Errorf("%d PIDs are in use, want all 64", used)
		}
		return nil
	})
	for range 5 {
		expect(t, "output", n.Run(node.Cmd("echo", "alive")), "alive\n")
	}
}

func TestDisksFill(t *testing.T) {
	for name, tmpfs := range map[string]bool{"ext4": false, "tmpfs": true} {
		t.Run(name, func(t *testing.T) {
			n := nodetest.New(t, node.Config{Disks: []node.Disk{
				{Size: 32 * node.MiB, Tmpfs: tmpfs},
				{Path: "/mnt/few", Size: 32 * node.MiB, Inodes: 256, Tmpfs: tmpfs},
			}})
			expectBetween(t, "capacity", n.Space("/var/lib").Capacity, 24*node.MiB, 32*node.MiB)
			expect(t, "inodes", n.Space("/mnt/few").Inodes, 256)

			n.Start(node.Cmd("hog", "--dir", "/var/lib", "--disk", "max")).WaitOutput("no space")
			expectBetween(t, "bytes left", n.Space("/var/lib").Available, 0, 2*node.MiB)
			n.Start(node.Cmd("hog", "--dir", "/mnt/few", "--inodes", "max").As(1000)).WaitOutput("no space")
			expect(t, "inodes left", n.Space("/mnt/few").InodesFree, 0)
		})
	}
}

func TestWriterLargerThanMemoryIsNotKilled(t *testing.T) {
	n := nodetest.New(t, node.Config{Memory: 64 * node.MiB})
	n.Run(node.Cmd("hog", "--dir", "/var/lib", "--disk", "160Mi", "--exit"))
	expect(t, "kills", n.OOMKills(), 0)
}
