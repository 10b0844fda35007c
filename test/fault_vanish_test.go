package test

import (
	"fmt"
	"path"
	"strings"
	"syscall"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// faultChurn makes and removes trees, and cgroups beneath its own.
const faultChurn = `
group=$1/evictd.slice/${TMPDIR##*/}.scope
echo churning
while :; do
	mkdir -p "$TMPDIR"/tree/a/b/c "$TMPDIR"/tree/d/e "$group"/x/y "$group"/z
	(cd "$TMPDIR"/tree/a/b; touch $(seq 50))
	mv "$TMPDIR"/tree/a "$TMPDIR"/tree/d/e/
	rm -r "$TMPDIR"/tree
	rmdir "$group"/x/y "$group"/x "$group"/z
done`

func TestFilesAndCgroupsVanishMidRead(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	// The limit has the churner's files walked all the time.
	a := agenttest.Start(t, n, faultMemoryFlag)
	churner := n.Start(node.Cmd("evictd", "run", "--strict", "--name=churner", "--priority=10", "--limit=ephemeral-storage=100Mi", "--",
		"sh", "-ec", faultChurn, "sh", n.CgroupRoot("memory"))).WaitOutput("churning")
	passers := n.Start(node.Shell(`until [ -e /tmp/enough ]; do evictd run --strict --name passer -- sh -c 'cd $TMPDIR; touch $(seq 100)'; done`))
	stop := faultPester(t, a)

	nodetest.Eventually(t, func() error {
		var status struct {
			Pods    []struct{ Name, StorageError string }
			Sources []struct{ Name, Error string }
		}
		a.Decode("/v1/status", &status)
		for _, p := range status.Pods {
			if p.Name == "churner" && p.StorageError != "" {
				t.Fatalf("the churner cannot be measured: %s", p.StorageError)
			}
		}
		if walks := faultMetric(t, a, "evictd_disk_walks_total"); walks < 60 {
			return fmt.Errorf("only %v walks", walks)
		}
		return nil
	})
	n.WriteFile("/tmp/enough", "")
	if status := passers.Wait(); status != 0 {
		t.Fatalf("a short pod failed with %d:\n%s", status, passers.Stderr())
	}
	faultWantLeakerEvicted(t, a, faultLeaker(a, "leaker"))
	stop()
	a.WantEvicted("leaker")
	if log := a.Stderr(); !churner.Running() || strings.Contains(log, "level=ERROR") || strings.Contains(log, "a source has failed") {
		t.Errorf("the churner has ended, or the agent complained:\n%s%s", churner.Stderr(), log)
	}
}

func TestPodIsRemovedBehindTheAgent(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	a := agenttest.Start(t, n, faultMemoryFlag)
	escaper := a.Run("escaper", "-- hog").WaitOutput("holding")
	group := path.Join("evictd.slice", "pod-"+a.PodUID("escaper")+".scope")

	// An administrator moves the processes out, and deletes the cgroups and the scratch space.
	n.Run(node.Shell(fmt.Sprintf(`cd /sys/fs/cgroup
		for root in . memory pids freezer; do
			[ -d $root/%[1]s ] || continue
			[ $root = . ] && out=init || out=$root
			for pid in $(cat $root/%[1]s/cgroup.procs); do echo $pid >$out/cgroup.procs; done
		done
		for root in . memory pids freezer; do rmdir $root/%[1]s $root/evictd.slice 2>/dev/null || [ ! -e $root/%[1]s ]; done
		test -d %[2]s/scratch; rm -rf %[2]s/scratch`, group, agenttest.StateDir)))
	soakAwaitNoRemains(t, a)

	faultWantLeakerEvicted(t, a, faultLeaker(a, "leaker"))
	a.WantEvicted("leaker")
	if !escaper.Running() {
		t.Error("a process that had left its pod was killed")
	}
}

func TestWatchedFilesystemVanishes(t *testing.T) {
	n := nodetest.New(t, node.Config{Disks: []node.Disk{{}, {Path: "/mnt/data", Size: 16 * node.MiB}}})
	n.WriteFile("/mnt/data/dir/file", "")
	n.WriteFile("/run/config.yaml", "filesystems: {data: /mnt/data/dir}\nevictionHard: {data.available: 10%}\n")
	a := agenttest.Start(t, n, "--config=/run/config.yaml")
	pod := a.Run("pod", "--charge /mnt/data/dir -- hog").WaitOutput("holding")

	faultRemove(t, n, "/mnt/data/dir")
	faultAwaitSource(t, a, "data", "no such file")
	a.AwaitCondition("DiskPressure", "Unknown")
	n.WriteFile("/mnt/data/dir/file", "")
	a.AwaitCondition("DiskPressure", "False")
	a.WantEvicted()
	if !pod.Running() {
		t.Error("the pod has ended")
	}
}

// A cleaner of /run takes the mark of a frozen pod, and the agent's first try at
// thawing it fails, since the cgroup cannot be written to.
func TestThawOutlastsALostMarkAndAFailure(t *testing.T) {
	n := nodetest.New(t, node.Config{Disks: []node.Disk{{Inodes: 4096}}})
	a := agenttest.Start(t, n, crashFlags...)
	r := &crashRig{t: t, n: n, a: a}
	for range 8 {
		writer, lingerer, uid := r.freezeWriter()
		file, _, _ := faultFreezer(n, uid)
		nodetest.Check(t, n.MountReadOnly(file))
		hit := faultFrozen(n, uid)
		faultRemove(t, n, "/run/evictd/frozen")
		lingerer.Signal(syscall.SIGHUP)
		if hit {
			a.WaitOutput("cannot thaw a pod")
		}
		nodetest.Check(t, n.Unmount(file))
		writer.WaitOutput("holding").Signal(syscall.SIGTERM)
		writer.Wait()
		if hit {
			return
		}
		a.AwaitCondition("DiskPressure", "False")
	}
	t.Fatal("the writer was never frozen")
}
