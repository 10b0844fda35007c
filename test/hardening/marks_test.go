package hardening

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/internal/evictor/freezer"
	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// beginEndlessKill has the agent kill a pod that cannot die until release is called: on v1 a
// frozen task takes no signal, and this one is frozen in a cgroup that is not the pod's.
func beginEndlessKill(t *testing.T, a *agenttest.Agent, limit string) (limitFile string, release func()) {
	t.Helper()
	n := a.Node
	a.Hold("job", "-- hog")
	limitFile = n.CgroupRoot("pids") + podCgroup(a.PodUID("job")) + "/pids.max"
	n.WriteFile(limitFile, limit)
	stuck := n.CgroupRoot("freezer") + "/stuck"
	n.Run(node.Shell(fmt.Sprintf("mkdir %[1]s; cat %[2]s/cgroup.procs >%[1]s/cgroup.procs; echo FROZEN >%[1]s/freezer.state",
		stuck, n.CgroupRoot("freezer")+podCgroup(a.PodUID("job")))))
	nodetest.Eventually(t, func() error { return hasContent(n, stuck+"/freezer.state", "FROZEN") })
	n.Run(node.Cmd("evictd", "evict", "--force", "job"))
	nodetest.Eventually(t, func() error { return hasContent(n, limitFile, "0") })
	return limitFile, func() { n.WriteFile(stuck+"/freezer.state", "THAWED") }
}

func newV1Node(t *testing.T) *nodetest.Node {
	t.Helper()
	if layouts, err := node.Layouts(); err == nil && layouts[0] == node.V2 {
		t.Skip("cgroup.kill leaves pids.max alone, and no task can be kept from dying")
	}
	return nodetest.New(t, node.Config{Layout: node.V1})
}

func TestTaskLimitIsRestoredAfterACrashInMidKill(t *testing.T) {
	for by, limit := range map[string]string{"thaw": "max", "start": "77"} {
		t.Run(by, func(t *testing.T) {
			n := newV1Node(t)
			a := agenttest.Start(t, n)
			limitFile, _ := beginEndlessKill(t, a, limit)
			n.Run(node.Cmd("evictd", "thaw"))
			nodetest.Check(t, hasContent(n, limitFile, "0")) // Its agent is alive.

			a.Signal(syscall.SIGKILL)
			a.Wait()
			if by == "thaw" {
				n.Run(node.Cmd("evictd", "thaw"))
			} else {
				startSecondAgent(t, n) // The first would go on with the kill at once.
			}
			nodetest.Check(t, hasContent(n, limitFile, limit))
			if marks := n.Run(node.Cmd("ls", "-A", "/run/evictd/frozen")); marks != "" {
				t.Errorf("marks remain: %s", marks)
			}
		})
	}
}

func TestKillGoesOnWithoutAMark(t *testing.T) {
	n := newV1Node(t)
	a := agenttest.Start(t, n)
	n.WriteFile("/run/evictd/frozen", "not a directory")
	_, release := beginEndlessKill(t, a, "max")
	release()
	a.AwaitPods()
	a.WantEvicted("job")
}

// The test's own freezer stands for the first agent, which freezes a pod only for a moment.
func TestPodThatALiveAgentFrozeIsThawedByNoOther(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	a := agenttest.Start(t, n)
	a.Hold("job", "-- hog")
	uid := a.PodUID("job")
	var first *freezer.Freezer
	var group *cgroups.Group
	nodetest.Check(t, n.Do(func() error {
		hierarchy, err := cgroups.Detect(cgroups.DefaultMount)
		if err == nil {
			group, err = hierarchy.Open(podCgroup(uid))
		}
		if err != nil {
			return err
		}
		t.Cleanup(group.Close)
		first = freezer.New(hierarchy, "/run/evictd")
		return first.Freeze(uid, group)
	}))
	wantFrozen := func(want bool, after string) {
		t.Helper()
		if frozen, err := group.Frozen(); frozen != want || err != nil {
			t.Errorf("after %s, frozen is %t, %v", after, frozen, err)
		}
	}

	second := startSecondAgent(t, n)
	wantFrozen(true, "another agent's start")
	second.Signal(syscall.SIGTERM)
	agenttest.WantExit(t, second, 0)
	wantFrozen(true, "another agent's stop")
	n.Run(node.Cmd("evictd", "thaw"))
	wantFrozen(true, "evictd thaw")
	nodetest.Check(t, n.Do(func() error { return first.Thaw(uid) }))
	wantFrozen(false, "its own thaw")
}
