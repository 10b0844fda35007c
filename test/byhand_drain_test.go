package test

import (
	"syscall"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func TestDrainEvictsAllAtOnceAndClosesTheNode(t *testing.T) {
	a := agenttest.Start(t, nodetest.New(t, node.Config{}))
	stubborn := a.Hold("a-stubborn", "--grace-period 1h -- hog --ignore-term")
	meek := a.Hold("b-meek", "-- hog")

	drain := byHand(a, 0, "drain").WaitOutput("Evicted default/b-meek.")
	agenttest.WantExit(t, meek, 137, "(manual): Evicted by hand by root", "to drain the node")
	stubborn.WaitOutput("got SIGTERM")
	agenttest.WantExit(t, a.Run("late", "-- hog"), 75, "The node is drained")
	critical := a.Hold("critical", "--priority 2000000000 -- hog")
	if refused, _ := a.Metric(`evictd_admission_rejections_total{reason="Drained"}`); refused != 1 {
		t.Errorf("%v refusals were counted, want 1", refused)
	}
	agenttest.WantExit(t, byHand(a, 0, "status"), 0, "Drained by root")
	drain.Signal(syscall.SIGINT)
	agenttest.WantExit(t, drain, 1, "interrupted", "the node stays closed")
	agenttest.WantExit(t, byHand(a, 0, "drain --timeout 300ms"), 1, "timed out after 300ms", "default/a-stubborn remains")

	drain = byHand(a, 0, "drain").WaitOutput("Evicting default/a-stubborn")
	agenttest.WantExit(t, byHand(a, 0, "undrain"), 0, "open to new pods")
	agenttest.WantExit(t, drain, 1, "somebody has undrained the node")

	drain = byHand(a, 0, "drain").WaitOutput("Evicting default/a-stubborn")
	a = a.Restart()
	agenttest.WantExit(t, byHand(a, 0, "evict a-stubborn --grace-period 100ms"), 0)
	agenttest.WantExit(t, drain, 0, "Left default/critical: it is critical.", "1 evicted, 1 left")
	agenttest.WantUnharmed(t, critical)
	a.WantEvicted("b-meek", "a-stubborn")
}

func TestDrainOutlastsRebootsAndBadDisks(t *testing.T) {
	n := nodetest.New(t, node.Config{Disks: []node.Disk{{Size: 8 * node.MiB, Tmpfs: true}}})
	flags := []string{"--eviction-hard=nodefs.available<0%,imagefs.available<0%"}
	a := agenttest.Start(t, n, flags...)
	reboot := func() {
		a.Stop()
		n.Run(node.Cmd("rm", "-r", "/run/evictd"))
		a = agenttest.Start(t, n, flags...)
	}

	n.Run(node.Shell("! cat /dev/zero >/var/lib/filler"))
	agenttest.WantExit(t, byHand(a, 0, "drain"), 0)
	reboot()
	agenttest.WantExit(t, byHand(a, 0, "admit"), 75, "The node is drained")
	n.Run(node.Cmd("rm", "/var/lib/filler"))

	nodetest.Check(t, n.MountReadOnly(agenttest.StateDir))
	agenttest.WantExit(t, byHand(a, 0, "undrain"), 0, "a reboot would undo this", "read-only")
	a = a.Restart(flags...)
	agenttest.WantExit(t, byHand(a, 0, "admit --strict"), 0)
	nodetest.Check(t, n.Unmount(agenttest.StateDir))
	a = a.Restart(flags...)
	agenttest.WantExit(t, byHand(a, 0, "undrain"), 0) // It waits for the disk.
	reboot()
	agenttest.WantExit(t, byHand(a, 0, "admit --strict"), 0)
}
