package test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

const hybridTree = "/sys/fs/cgroup/unified"

// On a hybrid host systemd gives a unit a group in the v2 tree, and none in the v1 freezer.
func TestUnitOfAHybridHostIsFrozenAndThawed(t *testing.T) {
	n := nodetest.New(t, node.Config{Layout: node.Hybrid, Disks: []node.Disk{{Inodes: 4096}}})
	r := newCrashRig(t, n, 1)
	r.reshape = func(uid string) {
		r.a.Stop()
		const script = `mkdir -p "$3" && for pid in $(cat "$2/cgroup.procs"); do echo $pid >"$1/cgroup.procs"; echo $pid >"$3/cgroup.procs"; done && rmdir "$2"`
		freezer := n.CgroupRoot("freezer")
		n.Run(node.Cmd("sh", "-ec", script, "sh", freezer, podCgroup(freezer, uid), podCgroup(hybridTree, uid)))
		r.restart()
	}

	for _, undoer := range []struct {
		name string
		// try reports whether the writer was frozen in time.
		try func() bool
	}{
		{"the agent", r.whileKernelHoldsTheWriter},
		{"a restart", func() bool { return r.whileFrozen(false) }},
		{"evictd thaw", func() bool { return r.whileFrozen(true) }},
	} {
		for tries, hit := 0, false; !hit; tries++ {
			if tries == 8 {
				t.Fatalf("there was never a freeze for %s to undo", undoer.name)
			}
			hit = undoer.try()
			r.a.AwaitCondition("DiskPressure", "False")
		}
	}
	if marks := faultGlob(t, n, "/run/evictd/frozen/*"); len(marks) > 0 {
		t.Errorf("the marks %q are left", marks)
	}
}

func (r *crashRig) whileKernelHoldsTheWriter() (hit bool) {
	writer, lingerer, uid := r.freezeWriter()
	r.spinUntil(func() bool {
		hit = strings.Contains(r.n.ReadFile(podCgroup(hybridTree, uid)+"/cgroup.events"), "frozen 1")
		return hit || strings.Contains(writer.Stdout(), "holding")
	})
	lingerer.Signal(syscall.SIGHUP)
	writer.WaitOutput("holding").Signal(syscall.SIGTERM)
	agenttest.WantExit(r.t, writer, 0)
	lingerer.Wait()
	return hit
}
