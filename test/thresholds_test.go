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

// scarcity says how to run a node short of one resource. Amounts are in its unit.
type scarcity struct {
	signal, condition, hogFlag string
	threshold                  int64
	// A hog that holds below leaves the threshold unmet, and one that holds beyond meets it.
	small, below, beyond int64
	// rate leaves four seconds or more from the threshold to exhaustion.
	rate int
	// left asks the kernel, not the agent.
	left func(*nodetest.Node) int64
}

var scarcities = []scarcity{
	{
		"memory.available", "MemoryPressure", "memory", 256 * node.MiB, 16 * node.MiB, 160 * node.MiB, 288 * node.MiB, 48 * node.MiB,
		func(n *nodetest.Node) int64 { return 512*node.MiB - n.MemoryUsed() },
	},
	{
		"nodefs.available", "DiskPressure", "disk", 120 * node.MiB, 8 * node.MiB, 72 * node.MiB, 140 * node.MiB, 24 * node.MiB,
		func(n *nodetest.Node) int64 { return n.Space("/var/lib").Available },
	},
	{
		"nodefs.inodesFree", "DiskPressure", "inodes", 2000, 100, 1500, 2800, 400,
		func(n *nodetest.Node) int64 { return n.Space("/var/lib").InodesFree },
	},
	{
		"pid.available", "PIDPressure", "pids", 200, 5, 90, 220, 40,
		func(n *nodetest.Node) int64 { return 400 - n.PIDsUsed() },
	},
}

func eachScarcity(t *testing.T, test func(*testing.T, *nodetest.Node, scarcity)) {
	for _, s := range scarcities {
		t.Run(s.signal, func(t *testing.T) {
			test(t, nodetest.New(t, node.Config{PIDs: 400, Disks: []node.Disk{{Inodes: 4096}}}), s)
		})
	}
}

func (s scarcity) setting() string { return fmt.Sprintf("%s<%d", s.signal, s.threshold) }

func (s scarcity) softFlags(grace string) []string {
	return []string{"--eviction-soft=" + s.setting(), "--eviction-soft-grace-period=" + s.signal + "=" + grace, "--eviction-pressure-transition-period=200ms"}
}

func (s scarcity) hog(amount int64) string { return fmt.Sprintf("hog --%s %d", s.hogFlag, amount) }

// wantRecovery checks that only the pod called greedy went, and that the node is well again.
func (s scarcity) wantRecovery(t *testing.T, a *agenttest.Agent) {
	t.Helper()
	a.AwaitCondition(s.condition, "False")
	a.WantEvicted("greedy")
	if left := s.left(a.Node); left < s.threshold+s.below/2 {
		t.Errorf("only %d is left after the eviction", left)
	}
	if record := a.AwaitSettled(); record.Signal != s.signal || *record.Freed < s.below/2 {
		t.Errorf("the record has the wrong signal, or too little freed: %+v", record)
	}
	if count, _ := a.Metric(`evictd_evictions_total{signal="` + s.signal + `"}`); count != 1 {
		t.Errorf("%v evictions were counted", count)
	}
	if kills := a.Node.OOMKills(); kills != 0 {
		t.Errorf("the kernel killed %d processes", kills)
	}
	a.Node.Run(agenttest.RunCommand("newcomer", "-- true"))
}

func TestHardThresholdKillsTheGrowerAlone(t *testing.T) {
	eachScarcity(t, func(t *testing.T, n *nodetest.Node, s scarcity) {
		a := agenttest.Start(t, n, "--eviction-hard="+s.setting(), "--eviction-pressure-transition-period=200ms")
		bystander := a.Hold("bystander", "-- "+s.hog(s.small))
		// By priority alone the bystander would go first.
		greedy := a.Run("greedy", fmt.Sprintf("--priority 1000 -- hog --%[1]s max --%[1]s-initial %[2]d --%[1]s-rate %[3]s", s.hogFlag, s.below, agenttest.Pace(s.rate)))

		agenttest.WantVictim(t, greedy, s.signal)
		if output := greedy.Stdout(); output != "ready\n" {
			t.Errorf("the pod should be killed with no warning, and before it runs out: %q", output)
		}
		s.wantRecovery(t, a)
		agenttest.WantUnharmed(t, bystander)
	})
}

func TestSoftThresholdAsksTheGreediestToEnd(t *testing.T) {
	eachScarcity(t, func(t *testing.T, n *nodetest.Node, s scarcity) {
		a := agenttest.Start(t, n, s.softFlags("1s")...)
		bystander := a.Hold("bystander", "-- "+s.hog(s.small))
		greedy := a.Run("greedy", "-- "+s.hog(s.beyond))

		agenttest.WantVictim(t, greedy, s.signal)
		agenttest.WantText(t, greedy.Stdout(), "got SIGTERM")
		s.wantRecovery(t, a)
		agenttest.WantUnharmed(t, bystander)
	})
}

func TestSoftThresholdThatClearsWithinItsGraceEvictsNobody(t *testing.T) {
	eachScarcity(t, func(t *testing.T, n *nodetest.Node, s scarcity) {
		a := agenttest.Start(t, n, s.softFlags("1h")...)
		burst := a.Hold("burst", "-- "+s.hog(s.beyond))
		a.AwaitCondition(s.condition, "True")
		for _, threshold := range a.Status().Signal(s.signal).Thresholds {
			if threshold.Kind == "soft" && (!threshold.Met || threshold.Tripped || threshold.TripsAt.Sub(*threshold.MetSince).Round(time.Second) != time.Hour) {
				t.Errorf("the threshold should be met, and trip an hour later: %+v", threshold)
			}
		}

		n.Run(node.Shell("kill $(cat " + n.CgroupRoot("pids") + "/evictd.slice/*/cgroup.procs) || true"))
		agenttest.WantExit(t, burst, 0)
		a.AwaitCondition(s.condition, "False")
		a.WantEvicted()
	})
}

func TestConditionOutlastsItsCauseByTheTransitionPeriod(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	a := agenttest.Start(t, n, "--eviction-hard=memory.available<256Mi", "--eviction-pressure-transition-period=1h")
	cause := n.Start(node.Cmd("hog", "--memory", "288Mi"))
	a.AwaitCondition("MemoryPressure", "True")
	cause.Signal(syscall.SIGKILL)
	nodetest.Eventually(t, func() error {
		if a.Status().Signal("memory.available").Thresholds[0].Met {
			return fmt.Errorf("the threshold is still met with %d bytes in use", n.MemoryUsed())
		}
		return nil
	})

	agenttest.WantExit(t, n.Start(node.Cmd("evictd", "admit")), 75, "MemoryPressure")
}

func TestDryRunRecordsButHarmsNobody(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	a := agenttest.Start(t, n, "--dry-run", "--eviction-hard=nodefs.available<120Mi")
	greedy := a.Hold("greedy", "-- hog --disk 140Mi --fallocate")
	nodetest.Eventually(t, func() error {
		if history := a.History(); len(history) == 0 || !history[0].DryRun {
			return fmt.Errorf("no pretended eviction in %+v", history)
		}
		return nil
	})

	a.AwaitCondition("DiskPressure", "True")
	agenttest.WantExit(t, a.Run("newcomer", "-- true"), 0, "dry run", "DiskPressure")
	agenttest.WantExit(t, n.Start(node.Cmd("evictd", "admit")), 0, "dry run")
	agenttest.WantText(t, n.Run(node.Cmd("evictd", "history")), "evict (dry run)")
	agenttest.WantText(t, n.Run(node.Cmd("evictd", "status")), "This is a dry run")
	a.WantEvicted("greedy")
	agenttest.WantUnharmed(t, greedy)
	metrics, err := a.Get("/metrics")
	nodetest.Check(t, err)
	for line := range strings.Lines(metrics) {
		for _, counter := range []string{"evictd_evictions_total", "evictd_admission_rejections_total", "evictd_freezes_total"} {
			if strings.HasPrefix(line, counter) && !strings.HasSuffix(line, " 0\n") {
				t.Errorf("a dry run counted %s", line)
			}
		}
	}
}
