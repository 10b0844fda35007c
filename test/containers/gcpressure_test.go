//go:build daemons

package containers

import (
	"fmt"
	"strings"
	"testing"
	"time"

	criapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

const reserveFiles = agenttest.StateDir + "/evictd-reserve-*/reserve"

func TestGarbageGoesToTheMinimumReclaimAndNobodyIsEvicted(t *testing.T) {
	eachEngine(t, scope{}, func(t *testing.T, e engine) {
		h := e.imageHost(t, node.Disk{}, node.Disk{Path: "/mnt/data", Size: 32 * node.MiB})
		images := h.pullEach(8*node.MiB/e.copies(), "a", "b", "c", "d", "e")
		h.engine.WaitOutput(h.engine.Run("--name=bystander", daemons.HogImage, "--disk", "40Mi"), "holding")
		h.engine.WaitState(h.engine.Run("--name=job", "--label=evictd/disposable", daemons.HogImage, "--disk", "4Mi", "--exit"), "exited")

		// Garbage is of no use to another disk.
		a := h.agent(anyImageAge, noMarks, "--filesystem=data=/mnt/data", "--eviction-hard=data.available<99.9%")
		if a.AwaitNobody("data.available"); len(a.History()) > 0 {
			t.Errorf("the history is %+v", a.History())
		}
		a.Stop()

		// Both nodefs and imagefs trip, and the second needs more: the job and two and a half images.
		h.fillTo(80)
		a = h.agent(anyImageAge, noMarks, "--eviction-minimum-reclaim=imagefs.available=8Mi")
		awaitRemovals(t, a, "remove-image", 3)
		awaitRelief(t, a, "imagefs.available")
		a.WantEvicted()
		space := h.Space("/var/lib")
		if left := h.present(images...); len(left) != 2 || space.Available < space.Capacity*15/100+8*node.MiB {
			t.Errorf("%q are left, with %+v", left, space)
		}
		if first := a.History()[0]; first.Action != "remove-container" || first.Name != "job" || *first.Freed < 3*node.MiB {
			t.Errorf("the first record is %+v", first)
		}
		if removed, _ := a.Metric(`evictd_removals_total{action="remove-image"}`); removed != 3 {
			t.Errorf("the metrics count %v images", removed)
		}
	})
}

func TestHungDaemonDoesNotKeepAPodFromEviction(t *testing.T) {
	onImageHosts(t, scope{}, func(t *testing.T, h *imageHost) {
		a := h.agent("--runtime=local")
		hog := a.Hold("hog", "-- hog --disk 40Mi")
		h.engine.Pause()
		h.fillTo(120)
		agenttest.WantVictim(t, hog, "imagefs.available")
		h.engine.Resume()
	})
}

func TestReserveLetsCollectionWorkOnAFullDisk(t *testing.T) {
	onImageHosts(t, scope{}, func(t *testing.T, h *imageHost) {
		image := h.pull("unused", daemons.Layer{Size: 4 * node.MiB})
		a := h.agent(anyImageAge, noMarks)
		awaitReserves := func(want int) {
			t.Helper()
			nodetest.Eventually(t, func() error {
				if files := h.glob(reserveFiles); len(files) != want {
					return fmt.Errorf("the reserves are %q", files)
				}
				return nil
			})
		}
		awaitReserves(1)
		a.WaitOutput("made a reserve") // The file is there before its blocks are.
		// The agent is held still, or it would collect before the disk was full.
		h.Run(node.Shell(fmt.Sprintf(`kill -STOP %d; fallocate -l %d /var/lib/filler; cat /dev/zero >>/var/lib/filler || true
				sync -f /var/lib; for i in $(seq 300); do head -c 1024 /dev/zero >/var/lib/filler-$i || break; done`, a.PID(), h.Space("/var/lib").Available-node.MiB)))
		if space := h.Space("/var/lib"); space.Available > 0 {
			t.Fatalf("the disk is not full: %+v", space)
		}
		if !h.engine.has(containerdStore) { // Its database may have free pages to note a removal in.
			if _, err := h.engine.TryCLI("rmi", image); err == nil {
				t.Fatal("the disk is not full enough to stop the daemon")
			}
		}
		h.Run(node.Shell(fmt.Sprintf("kill -CONT %d", a.PID())))

		if record := awaitRemovals(t, a, "remove-image", 1)[0]; *record.Freed > 9*node.MiB || h.store.HasImage(image) {
			t.Errorf("the record is %+v", record)
		}
		awaitReserves(0)
		agenttest.WantText(t, strings.Join(a.Status().Warnings, "\n"), "has been released")
		h.Run(node.Shell("rm /var/lib/filler*"))
		awaitReserves(1)
		a.Stop()
		if left := h.glob(agenttest.StateDir + "/*reserve*"); len(left) > 0 {
			t.Errorf("%q outlast the agent", left)
		}
	})
}

func TestDeadContainersOfCRIGoByCountButAVictimIsKept(t *testing.T) {
	h := newCRIImageHost(t)
	c := h.containerd
	web := c.RunPod(daemons.Pod{Name: "web", Containers: []daemons.Container{{Name: "steady"}}})
	var crashed []string
	for attempt := range uint32(3) {
		crashed = append(crashed, c.RunContainer(web, daemons.Container{Attempt: attempt, Args: []string{"--exit"}}))
		c.WaitState(crashed[attempt], "exited")
	}
	job := c.RunPod(daemons.Pod{Name: "job", Containers: []daemons.Container{{Args: []string{"--exit"}}}})
	_, err := c.Runtime.StopPodSandbox(t.Context(), &criapi.StopPodSandboxRequest{PodSandboxId: job.ID})
	nodetest.Check(t, err)
	states := func(ids ...string) (all string) {
		for _, id := range ids {
			all += c.State(id) + " "
		}
		return all
	}

	a := h.agent("--container-gc-period=100ms")
	awaitRemovals(t, a, "remove-container", 2)
	if got := states(append(crashed, job.Containers[0])...); got != "gone gone exited exited " {
		t.Errorf("without pressure they are %s", got)
	}

	writer := c.RunPod(daemons.Pod{Name: "writer", Containers: []daemons.Container{{Args: []string{"--disk", "max", "--disk-rate", agenttest.Pace(20 << 20)}}}})
	h.fillTo(250)
	c.WaitState(writer.Containers[0], "exited")
	a.AwaitNobody("imagefs.available")
	a.Stop()
	a = h.agent("--container-gc-period=100ms", "--maximum-dead-containers=0")
	c.WaitState(crashed[2], daemons.Gone)
	a.AwaitNobody("imagefs.available")
	nodetest.Throughout(t, 500*time.Millisecond, func() error {
		if got := states(job.Containers[0], writer.Containers[0], web.Containers[0]); got != "gone exited running " || len(c.ListSandboxes()) != 2 {
			return fmt.Errorf("after pressure they are %s, in %d sandboxes", got, len(c.ListSandboxes()))
		}
		return nil
	})
	a.WantEvicted("writer")
}
