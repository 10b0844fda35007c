package judgement

import (
	"slices"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// What can still be measured of the pod is enough to convict it.
func TestLinkForAChargedDirectoryExemptsNobody(t *testing.T) {
	for signal, limit := range map[string]string{"nodefs.available": "", "ephemeralpodfs.limit": "--limit ephemeral-storage=16Mi"} {
		t.Run(signal, func(t *testing.T) {
			n := nodetest.New(t, node.Config{})
			n.Run(node.Cmd("mkdir", "/var/lib/work", "/var/lib/elsewhere"))
			a := agenttest.Start(t, n, "--eviction-hard=nodefs.available<140Mi")
			bystander := a.Hold("bystander", "-- hog --disk 4Mi")
			filler := a.Run("filler", limit+" --charge /var/lib/work -- hog --disk max --disk-rate "+agenttest.Pace(24*node.MiB)+" --wait-file "+cue).WaitOutput("ready")
			n.Run(node.Shell("rmdir /var/lib/work; ln -s elsewhere /var/lib/work"))

			n.WriteFile(cue, "")
			a.AwaitSparing(func() error {
				err := ended(filler)()
				if strings.Contains(filler.Stdout(), "no space") {
					t.Fatal("the disk filled")
				}
				return err
			}, "filler")
			agenttest.WantVictim(t, filler, signal)
			a.WantEvicted("filler")
			agenttest.WantUnharmed(t, bystander)
		})
	}
}

// The agent refuses to kill a cgroup that holds PID 1, so a visit by the node's own makes a
// stop fail. Either pod would end the shortage.
func TestStopThatFailedIsTriedAgain(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	a := agenttest.Start(t, n)
	first, next := a.Hold("first", "-- hog --memory 96Mi"), a.Hold("next", "--priority 10 -- hog --memory 96Mi")
	home := n.CgroupRoot("memory")
	cgroup := strings.TrimSpace(n.Run(node.Cmd("find", home, "-name", "pod-"+a.PodUID("first")+"*")))
	if n.Layout() == node.V2 {
		home += "/init"
	}

	n.Run(node.Shell("echo 1 >" + cgroup + "/cgroup.procs"))
	a = a.Restart("--eviction-hard=" + a.Below("memory.available", -32*node.MiB))
	a.WaitOutput("holds PID 1")
	agenttest.WantUnharmed(t, first)
	n.Run(node.Shell("echo 1 >" + home + "/cgroup.procs"))

	a.AwaitSparing(ended(first), "first")
	agenttest.WantVictim(t, first, "memory.available")
	a.AwaitPods("next")
	// Each attempt may have a record.
	if evicted := slices.Compact(a.Evicted()); !slices.Equal(evicted, []string{"first"}) {
		t.Errorf("evicted %q, want the first alone", evicted)
	}
	agenttest.WantUnharmed(t, next)
}
