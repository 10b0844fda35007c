//go:build daemons

package cluster

import (
	"testing"

	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
)

func TestBesideKubelet(t *testing.T) {
	machine := node.Config{Memory: 2 * node.GiB, Disks: []node.Disk{{Size: 512 * node.MiB, Inodes: 100_000}}}
	f := newFixture(t, machine, daemons.ClusterConfig{})

	f.run("HardEvictionOverridesBudgetAndRestartsNothing", hardEvictionOverridesBudget)
	f.run("SoftEvictionPassesOverBudgetedPod", softEvictionPassesOverBudget)
	f.run("StorageLimitsAreEnforced", storageLimitsAreEnforced)
	f.run("RequestsFollowTheKubelet", requestsFollowTheKubelet)
	f.run("CriticalStaticAndProtectedAreSpared", criticalStaticAndProtectedAreSpared)
	f.run("TerminatingPodGoesFirst", terminatingPodGoesFirst)
	f.run("DeletedPodKeepsAGraceThatCostsNothing", deletedPodKeepsAGraceThatCostsNothing)
	f.run("ImagesAreCollectedBeforeAnyCondition", imagesAreCollectedBeforeAnyCondition)
	f.run("LayerThatTheKubeletLeavesIsRemoved", layerThatTheKubeletLeavesIsRemoved)
	f.run("DryRunChangesNothing", dryRunChangesNothing)
	f.run("ByHandHeedsDisruptionBudgets", byHandHeedsDisruptionBudgets)
	f.run("EvictionsBackOffPerOwner", evictionsBackOffPerOwner)
	f.run("SchedulerIsSteeredOffAndBack", schedulerIsSteeredOffAndBack)
	f.run("MemoryTaintOnlyPrefers", memoryTaintOnlyPrefers)
	f.run("TaintsOfOthersSurviveConflicts", taintsOfOthersSurviveConflicts)
	f.run("DrainTaintsTheNode", drainTaintsTheNode)
	f.run("ArrivalsAreRefusedAndRunningPodsAreNot", arrivalsAreRefusedAndRunningPodsAreNot)
	f.run("RejectionsBackOffPerOwner", rejectionsBackOffPerOwner)
	f.run("IdleNodeWalksNothingAndAsksNothing", idleNodeWalksNothingAndAsksNothing)
	f.run("GrowthIsStoppedWithoutAPIServer", growthIsStoppedWithoutAPIServer)
	f.run("WatchSurvivesRestartAndExpiry", watchSurvivesRestartAndExpiry)
	f.run("RecreatedNodeIsTaintedAgain", recreatedNodeIsTaintedAgain)
}
