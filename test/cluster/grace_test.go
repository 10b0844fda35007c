//go:build daemons

package cluster

import (
	"testing"

	"github.com/evictd/evictd/test/node"
)

// The database's 40Ki cannot end a shortage of 64Mi, so nothing is gained by cutting its
// shutdown short. A rollout deletes a pod in the same way.
func deletedPodKeepsAGraceThatCostsNothing(t *testing.T, f *fixture) {
	f.launch(hogPod("database", "--dir /scratch --disk-initial 40Ki --term-delay 4s", withFinalizer))
	a := f.startAgent("--eviction-hard=" + f.diskThreshold(32*node.MiB))
	f.pressDisk()
	a.AwaitNobody("nodefs.available")

	f.Kubectl("delete", "pod", "database", "--wait=false")
	status := f.awaitPod("database", "ended", hasEnded).Status.ContainerStatuses[0]
	if ended := status.State.Terminated; ended == nil || ended.ExitCode != 0 {
		t.Errorf("the database did not finish its shutdown: %s", f.encode(status.State))
	}
	a.AwaitCondition("DiskPressure", "True")
	a.WantEvicted()
}
