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
}
