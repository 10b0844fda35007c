package filesystems

import (
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// original makes 60 MiB in one file, and 60 MiB in small ones. It writes them, as XFS clones no unwritten extent.
const original = "mkdir original; head -c 60M /dev/zero >original/large; head -c 60M /dev/zero | split -b 64K - original/small; sync -f ."

func TestPodWhoseBlocksAreSharedIsNoRelief(t *testing.T) {
	for name, c := range map[string]struct{ filesystem, sharer string }{
		"hard links on ext4":  {"ext4", "cp -al /var/lib/original ."},
		"reflinks on xfs":     {"xfs", "cp -r --reflink=always /var/lib/original ."},
		"two reflinks on xfs": {"xfs", "cp -r --reflink=always /var/lib/original one; cp -r --reflink=always /var/lib/original two"},
		"deleted on xfs":      {"xfs", "cp --reflink=always /var/lib/original/large .; exec 3<large; rm large"},
		"snapshot on btrfs":   {"btrfs", original + "; btrfs subvolume snapshot /var/lib /var/lib/snapshot"},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t, c.filesystem)
			n.Run(node.Shell("cd /var/lib; " + original))
			a := agenttest.Start(t, n, noThresholds)
			sharer := script(n, "sharer", "0", c.sharer)
			owner := a.Hold("owner", "--priority 5 -- hog --fallocate --disk 40Mi")
			wantSoleVictim(t, restartShortBy(t, a, 20), owner, "owner", 40)
			agenttest.WantUnharmed(t, sharer)
		})
	}
}

func TestPodThatSharesOnlyWithItselfIsRelief(t *testing.T) {
	onEach(t, func(t *testing.T, n *nodetest.Node) {
		a := agenttest.Start(t, n, noThresholds)
		copier := script(n, "copier", "0", original+"; cp -r --reflink=always original copy")
		other := a.Hold("other", "--priority 5 -- hog --disk 100Mi")
		wantSoleVictim(t, restartShortBy(t, a, 80), copier, "copier", 120)
		agenttest.WantUnharmed(t, other)
	}, "xfs", "btrfs")
}

// What the command wrote is in no process's counters once it has ended.
func TestClonesOfACommandThatHasEndedAreStillItsOwn(t *testing.T) {
	n := newNode(t, "xfs")
	a := agenttest.Start(t, n, noThresholds)
	n.Run(node.Cmd("evictd", "run", "--name", "copier", "--", "sh", "-ec",
		`cd "$TMPDIR"; `+original+"; cp -r --reflink=always original copy; sleep 600 >/dev/null 2>&1 &"))
	other := a.Hold("other", "--priority 5 -- hog --disk 100Mi")
	a = restartShortBy(t, a, 80)
	a.AwaitSettled()
	a.AwaitCondition("DiskPressure", "False")
	a.WantEvicted("copier")
	agenttest.WantUnharmed(t, other)
}
