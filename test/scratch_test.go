package test

import (
	"syscall"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func TestScratchOfAnEndedPodIsReclaimedFirst(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	a := agenttest.Start(t, n)
	ended, live := a.Hold("ended", "-- hog --disk 60Mi --fallocate"), a.Hold("live", "-- hog --disk 80Mi --fallocate")
	scratch := a.Scratch("ended")
	a.Stop()
	ended.Signal(syscall.SIGTERM)
	agenttest.WantExit(t, ended, 0)

	a = agenttest.Start(t, n, halfDisk, "--eviction-pressure-transition-period=0s")
	a.WaitOutput("removed what an ended pod left")
	a.AwaitCondition("DiskPressure", "False")
	history := a.History()
	if len(history) != 1 || history[0].Action != "remove-container" || history[0].Name != "ended" || history[0].Freed == nil || *history[0].Freed < 59*node.MiB {
		t.Errorf("want only the removal of 60Mi in %+v", history)
	}
	if n.Exists(scratch) {
		t.Errorf("%s remains", scratch)
	}
	agenttest.WantUnharmed(t, live)
}

func TestChargedDirectoryIsCountedAndKept(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	a := agenttest.Start(t, n, halfDisk)
	n.Run(node.Cmd("mkdir", "/var/lib/workspace"))
	// Evicting it would end the pressure that the writer leaves behind.
	bystander := a.Hold("bystander", "-- hog --disk 40Mi --fallocate")
	writer := a.Run("writer", "--charge /var/lib/workspace -- hog --dir /var/lib/workspace --disk max --disk-initial 32Mi --disk-rate "+agenttest.Pace(24*node.MiB))

	agenttest.WantVictim(t, writer, "nodefs.available")
	agenttest.WantText(t, a.AwaitNobody("nodefs.available").Verdict, "left behind")
	a.WantEvicted("writer")
	agenttest.WantUnharmed(t, bystander)
	agenttest.WantText(t, n.Run(node.Cmd("find", "/var/lib/workspace", "-size", "+40M")), "hog-")
	for _, rank := range a.History()[0].Reason.Ranking {
		if charged := rank.UsageByKind["charged"]; (charged > 40*node.MiB) != (rank.Name == "writer") {
			t.Errorf("%s is charged %d bytes", rank.Name, charged)
		}
	}
}

func TestLinksAndMountsInScratchAreNeitherCountedNorDeleted(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	a := agenttest.Start(t, n)
	n.WriteFile("/var/lib/precious/letter", "kept")
	n.Run(node.Cmd("fallocate", "-l", "32MiB", "/var/lib/precious/bulk"))
	greedy := a.Hold("greedy", "-- hog --disk 100Mi --fallocate")
	scratch := a.Scratch("greedy")
	n.Run(node.Shell("cd " + scratch + "; ln -s /var/lib/precious directory; ln -s /var/lib/precious/bulk file; ln -s . loop"))
	// On the same device, so that only the mount tells it apart.
	nodetest.Check(t, n.Mount("/var/lib/precious", scratch+"/bound", "", syscall.MS_BIND, ""))

	a = a.Restart(halfDisk)
	agenttest.WantVictim(t, greedy, "nodefs.available")
	if usage := *a.History()[0].Reason.Ranking[0].Usage; usage > 101*node.MiB {
		t.Errorf("the pod is charged %d bytes, and wrote 100Mi", usage)
	}
	if left := n.Run(node.Cmd("ls", scratch)); left != "bound\n" {
		t.Errorf("only the mount point should remain: %q", left)
	}
	if n.ReadFile("/var/lib/precious/letter") != "kept" || !n.Exists("/var/lib/precious/bulk") {
		t.Error("the files behind the links are damaged")
	}
}
