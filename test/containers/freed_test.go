//go:build daemons

package containers

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func wantFreed(t *testing.T, a *agenttest.Agent, mebibytes int64) {
	t.Helper()
	if freed := *a.AwaitSettled().Freed; freed < (mebibytes-2)*node.MiB || freed > (mebibytes+2)*node.MiB {
		t.Errorf("the record says that %d MiB were freed, want %d", freed/node.MiB, mebibytes)
	}
}

func TestDeletedFileInAKeptContainersLayerIsChargedAndReturns(t *testing.T) {
	t.Parallel()
	const hider, honest = "--disk 60Mi --fallocate --unlink", "--disk 8Mi"
	// All that a new pod holds counts as growth, which would be watched for 10 s.
	age := func() { time.Sleep(time.Second) }
	want := func(t *testing.T, a *agenttest.Agent) {
		t.Helper()
		wantFreed(t, a, 60)
		a.AwaitCondition("DiskPressure", "False")
		a.WantEvicted("hider")
	}
	for _, filesystem := range []string{"ext4", "xfs"} {
		t.Run(filesystem, func(t *testing.T) {
			eachEngine(t, scope{}, func(t *testing.T, e engine) {
				h := e.host(t, node.Disk{Type: filesystem, Size: 512 * node.MiB})
				h.hold("hider", "", hider)
				h.hold("honest", "--rm", honest)
				age()
				want(t, h.agent(h.diskBelow(-30)))
				h.WaitState("hider", "exited")
			})
		})
	}
	t.Run("cri on btrfs", func(t *testing.T) {
		n := daemons.NewNode(t, node.Config{Disks: []node.Disk{{Type: "btrfs", Size: 512 * node.MiB}}})
		h := criHost{daemons.StartContainerd(t, n, daemons.ContainerdConfig{}), t}
		h.hold("hider", hider)
		bystander := h.hold("honest", honest, "evictd/disposable=true")
		n.Run(node.Cmd("sync", "-f", "/var/lib"))
		age()
		want(t, h.agent(fmt.Sprintf("--eviction-hard=nodefs.available<%d", n.Space("/var/lib").Available+30*node.MiB)))
		h.wantRunning(bystander)
	})
}

func TestFreedIsRightAfterAPausedDaemonAndBesideAWriter(t *testing.T) {
	onEngines(t, scope{}, func(t *testing.T, h engineHost) {
		release := h.waiting("victim", "--label evictd/disposable --label evictd/limit.ephemeral-storage=59Mi", "--disk 60Mi --fallocate")
		a := h.agent()
		a.AwaitPods("victim")
		h.Pause()
		release()
		a.WaitOutput("evicted a pod")
		if freed := a.History()[0].Freed; freed != nil {
			t.Fatalf("the layer is still there, and the record says that %d bytes were freed", *freed)
		}

		h.Node.Start(node.Cmd("hog", "--dir", "/var/lib", "--disk", "200Mi", "--disk-rate", "4Mi")).WaitOutput("ready")
		h.Resume()
		wantFreed(t, a, 60)
	})
}

func TestCollectionOnBtrfsStopsOnceEnoughHasGone(t *testing.T) {
	h := newCRIImageHost(t, node.Disk{Type: "btrfs", Size: 512 * node.MiB})
	images := h.pullEach(12*node.MiB, "first", "second", "third")
	h.Run(node.Cmd("sync", "-f", "/var/lib"))
	a := h.agent(anyImageAge, noMarks, "--reserve-size=0", "--eviction-pressure-transition-period=0s",
		fmt.Sprintf("--eviction-hard=imagefs.available<%d", h.Space("/var/lib").Available+10*node.MiB))
	nodetest.Eventually(t, func() error {
		if history := a.History(); !slices.ContainsFunc(history, func(r agenttest.Record) bool { return *r.Freed >= 11*node.MiB }) {
			return fmt.Errorf("no removal has freed an image's bytes: %+v", history)
		}
		return nil
	})
	a.AwaitCondition("DiskPressure", "False")
	if left := h.present(images...); len(left) != 2 {
		t.Errorf("%q are left, after %+v", left, a.History())
	}
}

func TestReserveOnABtrfsSubvolumeIsMadeAndGivesItsRoom(t *testing.T) {
	eachEngine(t, scope{}, func(t *testing.T, e engine) {
		n := daemons.NewNode(t, node.Config{Disks: []node.Disk{{Type: "btrfs", Size: 512 * node.MiB}}})
		n.Run(node.Cmd("btrfs", "subvolume", "create", agenttest.StateDir))
		h := e.hostOn(t, n, daemons.DockerConfig{})
		h.hold("victim", "", "")
		a := agenttest.Start(t, n, "--runtime=docker", "--docker-endpoint=unix://"+h.Socket, "--reserve-size=4Mi", noMarks, noDiskThresholds)
		a.WaitOutput(`"made a reserve" path=` + agenttest.StateDir)
		// btrfs may take some of what it shows as available for its metadata.
		n.Run(node.Shell(`for i in $(seq 100); do sync -f /var/lib; left=$(($(stat -f -c '%a * %S' /var/lib)))
		[ $left -gt 3000000 ] || exit 0; fallocate -l $((left / 3)) /var/lib/filler-$i; done; exit 1`))
		before := n.Space("/var/lib").Available
		n.Run(node.Cmd("evictd", "evict", "--force", "victim"))
		a.WaitOutput("released a reserve")
		if gained := n.Space("/var/lib").Available - before; gained < 3*node.MiB {
			t.Errorf("the reserve is discounted, and only %d bytes have returned", gained)
		}
	})
}
