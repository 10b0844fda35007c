//go:build daemons

package containers

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func TestUnpinnedSandboxImageSurvives(t *testing.T) {
	h := newCRIImageHost(t)
	pinned := h.containerd.LoadPinned(daemons.Image{Name: "localhost/pinned:1"})
	h.pullEach(node.MiB, "unused")
	h.Run(node.Shell("touch -d '1 day ago' /var/lib/containerd/*.content/blobs/sha256/*"))
	// It is too small to go before a pod.
	justPulled := h.registry.Push(daemons.Image{Name: "new:1", Bare: true, Layers: []daemons.Layer{{Size: node.KiB}}})
	h.store.Pull(justPulled)
	h.fillTo(10)
	if h.containerd.Image(daemons.PauseImage).GetPinned() {
		t.Fatal("the sandbox image is pinned")
	}
	a := h.agent()
	awaitRemovals(t, a, "remove-image", 2)
	a.AwaitNobody("imagefs.available")
	h.wantImages(daemons.PauseImage, pinned, justPulled)
}

func TestKeepListAndAVictimsImageHold(t *testing.T) {
	onImageHosts(t, scope{}, func(t *testing.T, h *imageHost) {
		images := h.pullEach(node.MiB, "team/db", "victim", "unused")
		h.engine.WaitOutput(h.engine.Run("--name=writer", "--label=evictd/disposable", images[1], "--disk", "30Mi"), "holding")
		h.fillTo(100)
		a := h.agent(anyImageAge, "--keep-images="+daemons.RegistryHost+"/team/*")
		h.engine.WaitState("writer", daemons.Gone)
		awaitRelief(t, a, "imagefs.available")
		if history := a.History(); history[0].Name != images[2] || history[0].Action != "remove-image" {
			t.Errorf("the unused image did not go before the pod: %+v", history)
		}

		// Nor does pressure take it after a restart.
		a.Stop()
		h.fillTo(100)
		h.agent(anyImageAge, "--keep-images="+daemons.RegistryHost+"/team/*").AwaitNobody("imagefs.available")
		h.wantImages(images[:2]...)
	})
}

func TestCollectionStartsBeforeAnyCondition(t *testing.T) {
	onImageHosts(t, scope{}, func(t *testing.T, h *imageHost) {
		images := h.pullEach(4*node.MiB/h.engine.copies(), "a", "b", "c", "d", "e")
		var flags []string
		switch {
		case h.engine.has(containerdStore): // The time of a pull is in a database, and cannot be set back.
			flags = []string{anyImageAge}
		case h.engine.has(libpod):
			h.Run(node.Shell("touch -d '1 hour ago' " + h.engine.Root + "/overlay-images/*/manifest"))
		default:
			h.Run(node.Shell("touch -d '1 hour ago' " + h.engine.Root + "/image/overlay2/imagedb/content/sha256/*"))
		}
		h.fillTo(220)
		a := h.agent(flags...)
		condition := func() string { return a.Status().Condition("DiskPressure") }
		for fills := time.NewTicker(node.Scaled(400 * time.Millisecond)); len(h.present(images...)) == len(images); <-fills.C {
			if h.take(512 * node.KiB); condition() != "False" {
				t.Fatalf("there is pressure with %d‰ free, and nothing has gone", h.permilleFree())
			}
		}
		nodetest.Eventually(t, func() error {
			if free := h.permilleFree(); free < 200 {
				return fmt.Errorf("%d‰ is free", free)
			}
			return nil
		})
		nodetest.Throughout(t, time.Second, func() error {
			if left := h.present(images...); len(left) < 2 || condition() != "False" {
				return fmt.Errorf("%q are left, and DiskPressure is %s", left, condition())
			}
			return nil
		})
		agenttest.WantText(t, removalsOf(a, "remove-image")[0].Message, "high mark", "not used")
	})
}

func TestSharedLayersAreMeasuredNotAddedUp(t *testing.T) {
	h := newCRIImageHost(t)
	for _, name := range []string{"a", "b", "c"} {
		h.pull(name, daemons.Layer{Name: "base", Size: 8 * node.MiB}, daemons.Layer{Size: 256 * node.KiB})
	}
	// A use puts it last, and it is not needed once the base has come back.
	later := h.pull("later", daemons.Layer{Size: node.MiB})
	h.containerd.RunPod(daemons.Pod{Name: "steady", Containers: []daemons.Container{{}}})
	a := h.agent(anyImageAge, noDiskThresholds, "--maximum-dead-containers=0", "--container-gc-period=200ms")
	h.containerd.RunPod(daemons.Pod{Name: "job", Containers: []daemons.Container{{Image: later, Args: []string{"--exit"}}}})
	awaitRemovals(t, a, "remove-container", 1)
	h.fillTo(155)

	records := awaitRemovals(t, a, "remove-image", 3)
	if *records[0].Freed > 2*node.MiB || *records[1].Freed > 2*node.MiB || *records[2].Freed < 15*node.MiB {
		t.Errorf("they freed %d, %d and %d", *records[0].Freed, *records[1].Freed, *records[2].Freed)
	}
	nodetest.Throughout(t, time.Second, func() error {
		if !h.store.HasImage(later) {
			return errors.New("collection went on past the low mark")
		}
		return nil
	})
}

func TestImagesGoForInodesBeforeAnyEviction(t *testing.T) {
	eachEngine(t, scope{}, func(t *testing.T, e engine) {
		h := e.imageHost(t, node.Disk{Inodes: 4096})
		h.pull("many", daemons.Layer{Files: 1200})
		h.engine.WaitOutput(h.engine.Run("--name=bystander", daemons.HogImage, "--inodes", "600"), "holding")
		space := h.Space("/var/lib")
		h.Run(node.Shell(fmt.Sprintf("mkdir /var/lib/files; cd /var/lib/files; seq %d | xargs touch", space.InodesFree-space.Inodes/10)))

		for _, flags := range [][]string{{"--dry-run"}, {noMarks, "--eviction-hard=imagefs.inodesFree<15%"}} {
			a := h.agent(append(flags, anyImageAge)...)
			records := awaitRemovals(t, a, "remove-image", len(flags))
			if last := records[len(records)-1]; last.Signal != "imagefs.inodesFree" || !last.DryRun && *last.Freed < 1100 {
				t.Errorf("with %q the record is %+v", flags, last)
			}
			awaitRelief(t, a, "imagefs.inodesFree")
			a.WantEvicted()
			a.Stop()
		}
	})
}

func TestLastUseOutlastsARestart(t *testing.T) {
	onImageHosts(t, scope{}, func(t *testing.T, h *imageHost) {
		old := h.pull("old", daemons.Layer{Size: 16 * node.MiB})
		a := h.agent(anyImageAge)
		h.engine.CLI("run", "--rm", "--network=none", old, "--exit")
		newer := h.pull("newer", daemons.Layer{Size: 16 * node.MiB})
		a.Stop()
		h.fillTo(155)

		a = h.agent(anyImageAge)
		if first := awaitRemovals(t, a, "remove-image", 1)[0]; first.Name != newer {
			t.Errorf("%s went first", first.Name)
		}
		h.wantImages(old)
	})
}

func TestImagesPastTheMaximumAgeGoAndADryRunSaysSoOnce(t *testing.T) {
	onImageHosts(t, scope{}, func(t *testing.T, h *imageHost) {
		images := h.pullEach(node.MiB, "idle", "busy")
		h.engine.Run(images[1])
		settings := "imageMinimumGCAge: 0s\nimageMaximumGCAge: 1s\nimageGCPeriod: 100ms\n"
		h.WriteFile("/run/evictd.yaml", settings+"dryRun: true")
		a := h.agent("--config=/run/evictd.yaml")
		awaitRemovals(t, a, "remove-image", 1)
		nodetest.Throughout(t, time.Second, func() error {
			if history := a.History(); len(history) != 1 || !history[0].DryRun || len(h.glob(reserveFiles)) > 0 {
				return fmt.Errorf("the history is %+v, and the reserves %q", history, h.glob(reserveFiles))
			}
			return nil
		})
		h.wantImages(images...)

		h.WriteFile("/run/evictd.yaml", settings)
		a.Signal(syscall.SIGHUP)
		record := awaitRemovals(t, a, "remove-image", 2)[1]
		agenttest.WantText(t, record.Name+record.Message, images[0], "maximum age of 1s")
		if left := h.present(images...); len(left) != 1 || left[0] != images[1] {
			t.Errorf("%q are left", left)
		}
	})
}

func TestCollectionGoesOnPastAFailedRemoval(t *testing.T) {
	onImageHosts(t, scope{}, func(t *testing.T, h *imageHost) {
		images := h.pullEach(4*node.MiB, "a", "b", "c")
		// A container takes the first image just before the daemon is asked to remove it.
		var claim sync.Once
		proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "docker"})
		proxy.Transport = h.HTTPClient("unix", h.engine.Socket).Transport
		server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _, id, ok := strings.Cut(r.URL.Path, "/images/"); ok && r.Method == http.MethodDelete {
				claim.Do(func() { _, _ = h.engine.TryCLI("create", id) })
			}
			proxy.ServeHTTP(w, r)
		})}
		var listener net.Listener
		nodetest.Check(t, h.Do(func() (err error) {
			listener, err = net.Listen("unix", "/run/slow.sock")
			if err == nil {
				listener.(*net.UnixListener).SetUnlinkOnClose(false) // The path is the node's.
			}
			return err
		}))
		go func() { _ = server.Serve(listener) }()
		defer func() { _ = server.Close() }()

		h.fillTo(100)
		a := agenttest.Start(t, h.Node, "--runtime=docker", "--docker-endpoint=unix:///run/slow.sock", anyImageAge, noDiskThresholds)
		awaitRemovals(t, a, "remove-image", 2)
		left := h.present(images...)
		if failures, _ := a.Metric(`evictd_removal_failures_total{action="remove-image"}`); failures != 1 || len(left) != 1 {
			t.Fatalf("%v failed, and %q are left", failures, left)
		}
		cause := map[string]string{"docker": "conflict", "podman": "in use by a container"}[h.engine.Name]
		agenttest.WantText(t, strings.Join(a.Status().Warnings, "\n"), "did not remove the image "+left[0], cause)
	})
}
