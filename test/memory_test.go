package test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func TestGrowerDiesBeforeTheOOMKillerActs(t *testing.T) {
	nodetest.EachLayout(t, func(t *testing.T, layout node.Layout) {
		n := nodetest.New(t, node.Config{Memory: 768 * node.MiB, Layout: layout})
		a := agenttest.Start(t, n, "--eviction-hard=memory.available<500Mi")
		var bystanders []*nodetest.Process
		for i := range 4 {
			bystanders = append(bystanders, a.Hold(fmt.Sprint("steady-", i), "-- hog --memory 16Mi"))
		}
		grower := a.Run("grower", "--priority 1000 --request memory=16Mi -- hog --memory max --memory-rate "+agenttest.Pace(128*node.MiB))

		agenttest.WantVictim(t, grower, "memory.available")
		agenttest.WantText(t, grower.Stderr(), "The node was low on resource: memory. Threshold quantity: 500Mi")
		a.WantEvicted("grower")
		agenttest.WantUnharmed(t, bystanders...)
		if kills := n.OOMKills(); kills != 0 {
			t.Errorf("the kernel killed %d processes", kills)
		}
		agenttest.WantText(t, n.Run(node.Cmd("evictd", "status")), "cgroups "+string(layout))
		if left := n.Run(node.Cmd("find", "/sys/fs/cgroup", "-name", "pod-"+a.History()[0].UID+"*")); left != "" {
			t.Errorf("the victim's cgroups remain:\n%s", left)
		}
	})
}

func TestCleanCacheIsNoPressure(t *testing.T) {
	n := nodetest.New(t, node.Config{Memory: 256 * node.MiB})
	a := agenttest.Start(t, n, "--eviction-hard=memory.available<128Mi")
	reader := a.Run("reader", "-- hog --reread 160Mi").WaitOutput("cached")
	if used := n.MemoryUsed(); used < 160*node.MiB {
		t.Fatalf("the cache does not reach the threshold: %d bytes in use", used)
	}

	nodetest.Throughout(t, time.Second, func() error {
		if status := a.Status().Condition("MemoryPressure"); status != "False" {
			return fmt.Errorf("MemoryPressure is %s", status)
		}
		return nil
	})
	a.WantEvicted()
	agenttest.WantUnharmed(t, reader)
}

func TestHugePagesAreNotAvailable(t *testing.T) {
	meminfo := func(availableKiB int) string {
		return fmt.Sprintf("MemTotal: %d kB\nMemFree: %d kB\nMemAvailable: %[2]d kB\nSwapTotal: 0 kB\nSwapFree: 0 kB\n"+
			"HugePages_Total: 24576\nHugePages_Free: 24576\nHugepagesize: 2048 kB\nHugetlb: %d kB\n", 64<<20, availableKiB, 48<<20)
	}
	t.Run("available", func(t *testing.T) {
		n := nodetest.New(t, node.Config{})
		nodetest.Check(t, n.Override("/proc/meminfo", meminfo(8<<20)))
		a := agenttest.Start(t, n)
		a.AwaitCondition("MemoryPressure", "False")
		nodetest.Check(t, n.Override("/proc/meminfo", meminfo(50<<10)))
		a.AwaitCondition("MemoryPressure", "True")
	})
	// The working set comes from the real cgroup, so it is the ordinary pages that are few.
	t.Run("workingSet", func(t *testing.T) {
		n := nodetest.New(t, node.Config{})
		nodetest.Check(t, n.Override("/proc/meminfo", strings.Replace(meminfo(8<<20), fmt.Sprint(64<<20), fmt.Sprint(48<<20+256<<10), 1)))
		a := agenttest.Start(t, n, "--memory-accounting=workingSet")
		a.AwaitCondition("MemoryPressure", "False")
		n.Start(node.Cmd("hog", "--memory", "192Mi"))
		a.AwaitCondition("MemoryPressure", "True")
	})
}

func TestAllocatableMemoryIsThatOfThePodsParent(t *testing.T) {
	nodetest.EachLayout(t, func(t *testing.T, layout node.Layout) {
		n := nodetest.New(t, node.Config{Memory: node.GiB, Layout: layout})
		a := agenttest.Start(t, n, "--eviction-hard=memory.available<192Mi")
		bystander := a.Hold("bystander", "-- hog --memory 16Mi")
		if signal := a.Status().Signal("allocatableMemory.available"); signal.Available != nil {
			t.Errorf("the signal exists without a limit: %+v", signal)
		}
		file := "memory.limit_in_bytes"
		if layout == node.V2 {
			file = "memory.max"
		}
		n.Run(node.Shell(fmt.Sprintf("echo %d > %s/evictd.slice/%s", 320*node.MiB, n.CgroupRoot("memory"), file)))
		nodetest.Eventually(t, func() error {
			if capacity, _ := a.Metric(`evictd_capacity_bytes{signal="allocatableMemory.available"}`); capacity != 320*node.MiB {
				return fmt.Errorf("the capacity is %v", capacity)
			}
			return nil
		})

		grower := a.Run("grower", "-- hog --memory max --memory-initial 64Mi --memory-rate "+agenttest.Pace(48*node.MiB))
		agenttest.WantVictim(t, grower, "allocatableMemory.available")
		a.AwaitCondition("MemoryPressure", "True")
		a.WantEvicted("grower")
		agenttest.WantUnharmed(t, bystander)
	})
}

func TestPodWithinItsRequestOutlivesASmallerOneAboveIt(t *testing.T) {
	a := agenttest.Start(t, nodetest.New(t, node.Config{}))
	database := a.Hold("database", "--request memory=256Mi -- hog --memory 192Mi")
	leaker := a.Hold("leaker", "--priority 1000 -- hog --memory 96Mi")

	a = a.Restart("--eviction-hard=memory.available<224Mi")
	agenttest.WantVictim(t, leaker, "memory.available")
	a.WantEvicted("leaker")
	agenttest.WantUnharmed(t, database)
}

func TestCriticalPodIsNeverEvicted(t *testing.T) {
	a := agenttest.Start(t, nodetest.New(t, node.Config{}), "--eviction-hard=memory.available<256Mi")
	bystander := a.Hold("bystander", "-- hog --memory 4Mi")
	critical := a.Hold("critical", "--priority 2000000000 --limit ephemeral-storage=1Mi -- hog --memory 320Mi --memory-initial 320Mi --disk 8Mi")

	a.AwaitNobody("memory.available")
	a.WantEvicted()
	agenttest.WantUnharmed(t, critical, bystander)
}

func TestKernelOOMKillsAreCountedAndNamed(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	a := agenttest.Start(t, n)
	// The shell keeps the pod alive, to be named.
	limited := n.Start(node.Cmd("evictd", "run", "--name", "limited", "--limit", "memory=48Mi", "--", "sh", "-c", "hog --memory 96Mi; echo status $?; exec hog"))
	limited.WaitOutput("status 137").WaitOutput("holding")
	a.WaitOutput("OOM killer took").WaitOutput("default/limited")
	limited.Signal(syscall.SIGTERM)
	agenttest.WantExit(t, limited, 0)

	// This pod is gone at once, and on cgroup v1 its counter with it.
	brief := a.Run("brief", "--limit memory=48Mi -- hog --memory 96Mi")
	agenttest.WantExit(t, brief, 137)
	if strings.Contains(brief.Stderr(), "evicted") {
		t.Errorf("the kernel's kill is reported as an eviction: %s", brief.Stderr())
	}
	a.WaitOutput("default/brief")
	if count, _ := a.Metric("evictd_oom_kills_total"); count != 2 || a.Status().OOMKills != 2 {
		t.Errorf("%v kills were counted, want 2", count)
	}
	a.WantEvicted()
}
