package test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

const faultHistory = agenttest.StateDir + "/history.jsonl"

// faultFill takes the last block of the filesystem that holds a directory, with files named ballast*.
func faultFill(n *nodetest.Node, dir string) {
	n.Run(node.Shell(fmt.Sprintf(`cd %s; i=0
		for size in 1M 64K 1K; do while fallocate -l $size ballast$((i += 1)) 2>/dev/null; do :; done; done
		sync -f .; while head -c 1024 /dev/zero >ballast$((i += 1)) 2>/dev/null; do sync -f .; done`, dir)))
}

func faultAwaitSaved(t *testing.T, n *nodetest.Node, name string) {
	t.Helper()
	nodetest.Eventually(t, func() error {
		if text, _ := n.Node.ReadFile(faultHistory); strings.Count(text, `"action":"evict","name":"`+name+`"`) != 1 {
			return fmt.Errorf("the history file does not have the eviction of %s once: %q", name, text)
		}
		return nil
	})
}

// faultSmallDisk is quick to fill. Its thresholds are off, so that pods are admitted.
func faultSmallDisk(t *testing.T) (*nodetest.Node, []string) {
	t.Helper()
	n := nodetest.New(t, node.Config{Disks: []node.Disk{{Size: 16 * node.MiB}}})
	return n, []string{faultMemoryFlag, "--eviction-hard=nodefs.available<0%,nodefs.inodesFree<0%"}
}

func TestUnwritableStateDirectory(t *testing.T) {
	for name, fault := range map[string]struct {
		message      string
		begin, clear func(*testing.T, *nodetest.Node)
	}{
		"full": {
			"no space left on device",
			func(_ *testing.T, n *nodetest.Node) { faultFill(n, "/var/lib") },
			func(_ *testing.T, n *nodetest.Node) { n.Run(node.Shell("rm /var/lib/ballast*")) },
		},
		"read-only": {
			"read-only file system",
			func(t *testing.T, n *nodetest.Node) { nodetest.Check(t, n.MountReadOnly(agenttest.StateDir)) },
			func(t *testing.T, n *nodetest.Node) { nodetest.Check(t, n.Unmount(agenttest.StateDir)) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			n, flags := faultSmallDisk(t)
			a := agenttest.Start(t, n, flags...)
			fault.begin(t, n)
			faultWantLeakerEvicted(t, a, faultLeaker(a, "leaker"))
			faultAwaitSource(t, a, "history", fault.message)

			// The record outlasts a crash, and a new agent starts pods and evicts them.
			faultCrash(a)
			a = agenttest.Start(t, n, append(flags, "--eviction-pressure-transition-period=0s")...)
			a.AwaitCondition("MemoryPressure", "False")
			faultWantLeakerEvicted(t, a, faultLeaker(a, "second"))
			a.WantEvicted("leaker", "second")

			fault.clear(t, n)
			faultAwaitSource(t, a, "history", "")
			faultAwaitSaved(t, n, "leaker")
			faultAwaitSaved(t, n, "second")
		})
	}
}

// An operator may well install the agent because the disk is full.
func TestFirstStartOnFullDisk(t *testing.T) {
	n, flags := faultSmallDisk(t)
	faultFill(n, "/var/lib")
	a := agenttest.Start(t, n, flags...)
	if n.Exists(agenttest.StateDir) {
		t.Fatal("the disk had room for the state directory")
	}
	if left := a.Status().Signal("nodefs.available").Available; left == nil || *left != 0 {
		t.Errorf("nodefs.available is %v, want 0", left)
	}
	faultAwaitSource(t, a, "stateDir", "no space left on device")
	faultWantLeakerEvicted(t, a, faultLeaker(a, "leaker"))
	wantRefused := func(flags ...string) {
		t.Helper()
		second := n.Start(node.Cmd(append([]string{"evictd", "--socket=/run/other.sock", "--listen="}, flags...)...))
		if second.Wait() != 1 || !strings.Contains(second.Stderr(), "another agent") {
			t.Errorf("a second agent was not refused:\n%s", second.Stderr())
		}
	}
	wantRefused()

	n.Run(node.Shell("rm /var/lib/ballast*"))
	faultAwaitSource(t, a, "stateDir", "")
	faultAwaitSaved(t, n, "leaker")
	wantRefused("--run-dir=/run/other")
}

func TestFirstStartOnReadOnlyDisk(t *testing.T) {
	n, flags := faultSmallDisk(t)
	nodetest.Check(t, n.MountReadOnly("/var/lib"))
	a := agenttest.Start(t, n, flags...)
	faultAwaitSource(t, a, "stateDir", "read-only file system")
	faultWantLeakerEvicted(t, a, faultLeaker(a, "leaker"))
}

func TestFullRunDirectory(t *testing.T) {
	n := nodetest.New(t, node.Config{Disks: []node.Disk{{}, {Path: "/mnt/run", Size: node.MiB, Tmpfs: true}}})
	a := agenttest.Start(t, n, faultMemoryFlag, "--run-dir=/mnt/run/evictd", "--socket="+agenttest.Socket, "--eviction-pressure-transition-period=0s")
	faultFill(n, "/mnt/run")
	faultWantLeakerEvicted(t, a, faultLeaker(a, "leaker"))
	faultAwaitSource(t, a, "checkpoint", "no space left on device")
	faultAwaitSaved(t, n, "leaker")

	a.AwaitCondition("MemoryPressure", "False")
	n.Run(node.Shell("rm /mnt/run/ballast*"))
	faultAwaitSource(t, a, "checkpoint", "")
}

func TestCorruptStateIsSetAside(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	flags := []string{faultMemoryFlag, "--eviction-pressure-transition-period=0s"}
	a := agenttest.Start(t, n, flags...)
	faultWantLeakerEvicted(t, a, faultLeaker(a, "first"))
	faultAwaitSaved(t, n, "first")
	a.AwaitCondition("MemoryPressure", "False")
	nameless := a.Run("nameless", "-- hog").WaitOutput("holding")
	leaker, uid := faultLeaker(a, "second"), a.PodUID("nameless")
	faultCrash(a)

	checkpoint := faultOnlyFile(t, n, "/run/evictd/*/checkpoint.json")
	damaged := map[string]string{
		faultHistory: "\x00\x00\x00\x00\n" + n.ReadFile(faultHistory) + `{"version":1,"time":"20`,
		checkpoint:   n.ReadFile(checkpoint)[:40],
		faultOnlyFile(t, n, "/run/evictd/*/pods/"+uid+".json"): "not JSON",
		"/run/evictd/frozen/" + uid + ".json":                  `{"version":1,"data":[`,
	}
	for file, content := range damaged {
		n.WriteFile(file, content)
	}

	a = agenttest.Start(t, n, flags...)
	faultWantLeakerEvicted(t, a, leaker)
	a.WantEvicted("first", "second")
	faultAwaitSaved(t, n, "first")
	faultAwaitSaved(t, n, "second")
	for file, content := range damaged {
		if kept := n.ReadFile(faultOnlyFile(t, n, file+".corrupt-*")); kept != content {
			t.Errorf("%s was set aside as %q, want %q", file, kept, content)
		}
		if !strings.Contains(a.Stderr(), file) {
			t.Errorf("the log does not name %s", file)
		}
	}
	// Its record might have said that it is critical.
	pods := a.Status().Pods
	if len(pods) != 1 || pods[0].UID != uid || !pods[0].Protected || !nameless.Running() {
		t.Errorf("the pods are %+v, want the one without a record, protected", pods)
	}
}

// A crash can come between two writes of the checkpoint, the first of which has the
// record of an eviction that the decision core has done with.
func TestRecordOfAFinishedEvictionIsNotStranded(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	agenttest.Start(t, n).Stop()
	checkpoint := faultOnlyFile(t, n, "/run/evictd/*/checkpoint.json")
	const record = `"underway":[{"time":"2026-01-02T03:04:05Z","action":"evict","name":"done","uid":"u"}],"state":`
	n.WriteFile(checkpoint, strings.Replace(n.ReadFile(checkpoint), `"state":`, record, 1))

	a := agenttest.Start(t, n)
	faultAwaitSaved(t, n, "done")
	if evicted := a.Evicted(); !slices.Equal(evicted, []string{"done"}) {
		t.Errorf("evicted %q", evicted)
	}
}

func TestFullReadOnlyRootIsNoPressure(t *testing.T) {
	n := nodetest.New(t, node.Config{Disks: []node.Disk{{}, {Path: "/mnt/root", Size: 16 * node.MiB}}})
	n.Run(node.Shell(fmt.Sprintf(`fallocate -l %d /var/lib/used; cd /mnt/root; mkdir -p var/lib run proc sys dev tmp bin`, n.Space("/var/lib").Capacity*18/100)))
	faultFill(n, "/mnt/root")
	nodetest.Check(t, n.MountReadOnly("/mnt/root"))
	n.Run(node.Shell(`for dir in /var/lib /run /proc /sys /dev /tmp; do mount --rbind $dir /mnt/root$dir; done`))
	if left := n.Space("/mnt/root").Available; left != 0 {
		t.Fatalf("the root has %d bytes left", left)
	}

	// The programs are static, so they need nothing of the new root.
	inside := []string{"/usr/sbin/chroot", "/mnt/root", node.BinDir + "/evictd"}
	a := faultStartCommand(t, n, node.Cmd(inside...))
	pod := n.Start(node.Cmd(append(inside, "run", "--strict", "--name=pod", "--", "hog", "--disk=1Mi")...)).WaitOutput("holding")
	status := a.Status()
	for _, name := range []string{"nodefs.available", "imagefs.available", "nodefs.inodesFree"} {
		if signal := status.Signal(name); signal.Mount != "/var/lib" || signal.Available == nil || *signal.Available < *signal.Capacity/2 {
			t.Errorf("%s is %+v, want it read from /var/lib", name, signal)
		}
	}
	if status.Condition("DiskPressure") != "False" || !pod.Running() {
		t.Errorf("the conditions are %v, want no pressure", status.Conditions)
	}
	a.WantEvicted()
}
