package queue

import (
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// Case 64.
func TestCleanupRunsOnAFullDiskAndSoDoesTheNextJob(t *testing.T) {
	a := agenttest.Start(t, nodetest.New(t, node.Config{}), "--eviction-hard", "nodefs.available<120Mi", "--cleanup-allowance", "4Mi")
	n := a.Node
	n.Run(node.Shell("install -d -o 1000 /var/lib/work"))
	n.Run(node.Shell("fallocate -l 130M /var/lib/work/old").As(user))
	a.AwaitCondition("DiskPressure", "True")
	agenttest.WantExit(t, n.Start(until("refused", "")), 75, "--cleanup")
	next := n.Start(until("next", "--wait")).WaitOutput("nodefs.available is met")

	// The allowance holds wherever the job writes.
	for _, where := range []string{"", " --dir /var/lib/work"} {
		cheat := n.Start(agenttest.RunCommand("cheat", "--cleanup -- hog --disk 20Mi --disk-rate 10Mi"+where).As(user))
		agenttest.WantExit(t, cheat, 137, "its allowance is 4Mi")
	}

	n.Run(node.Shell("cat /dev/zero >/var/lib/work/rest || true").As(user))
	agenttest.WantExit(t, n.Start(agenttest.RunCommand("prune", "--cleanup -- find /var/lib/work -type f -delete").As(user)), 0)
	next.WaitOutput("running")
	if got := a.Status().Condition("DiskPressure"); got != "True" {
		t.Errorf("DiskPressure is %s, so the job did not have to pass the transition period", got)
	}
}
