//go:build daemons

package containers

import (
	"context"
	"fmt"
	"strings"
	"testing"

	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func TestCRIMemoryHogGoesAlone(t *testing.T) {
	h := newCRIHost(t)
	a := h.agent()
	// A cgroup parent need not be the pod's own.
	bystander := h.holdPod(daemons.Pod{Name: "bystander", CgroupParent: "/shared", Containers: []daemons.Container{{}}})
	kubelets := h.hold("kubelets", "--memory 90Mi", "io.kubernetes.pod.uid=1")
	hog := h.holdPod(daemons.Pod{Name: "hog", CgroupParent: "/shared", Containers: []daemons.Container{
		{Name: "one", Args: []string{"--memory", "40Mi"}}, {Name: "two", Args: []string{"--memory", "40Mi"}},
	}})
	a.AwaitPods("bystander", "hog")

	// Neither container alone would be enough.
	a = a.Restart(criFlags("--eviction-hard=" + criBelow(a, "memory.available", -55))...)
	h.awaitSandbox(hog, "SANDBOX_NOTREADY")
	for _, id := range hog.Containers {
		h.WaitState(id, "exited")
	}
	a.AwaitCondition("MemoryPressure", "False")
	a.WantEvicted("hog")
	nodetest.Eventually(t, func() error {
		if left := h.ShimsWithoutSandbox(); len(left) > 0 {
			return fmt.Errorf("the shims of these sandboxes are left: %v", left)
		}
		return nil
	})
	h.wantRunning(bystander, kubelets)

	_, err := h.Runtime.StopPodSandbox(context.Background(), &cri.StopPodSandboxRequest{PodSandboxId: bystander.ID})
	nodetest.Check(t, err)
	a.AwaitPods()
}

func TestCRILabelsAndLimitsDecideWhoGoes(t *testing.T) {
	h := newCRIHost(t)
	a := h.agent()
	large := []string{"--disk", "20Mi"}
	spared := []*daemons.Sandbox{
		h.holdPod(daemons.Pod{Name: "important", Annotations: criLabels("evictd/priority=10"), Containers: []daemons.Container{{Args: large}}}),
		h.holdPod(daemons.Pod{Name: "limited", Labels: criLabels("evictd/request.ephemeral-storage=30Mi"), Containers: []daemons.Container{
			{Name: "one", Args: large, MemoryLimit: 100 * node.MiB}, {Name: "two", MemoryLimit: 20 * node.MiB},
		}}),
		h.hold("misspelt", "--disk 20Mi", "evictd/protcted=true"),
		h.hold("protected", "--disk 20Mi", "evictd/protected=true"),
		h.holdPod(daemons.Pod{Name: "within", Containers: []daemons.Container{{Args: large, Labels: criLabels("evictd/protected=true")}}}),
	}
	plain := h.hold("plain", "--disk 15Mi")
	a.AwaitPods("important", "limited", "misspelt", "plain", "protected", "within")
	agenttest.WantText(t, strings.Join(a.Status().Warnings, "\n"), "default/misspelt will not be evicted", "evictd/protected")
	var status struct {
		Pods []struct{ Limits struct{ Memory int64 } }
	}
	if a.Decode("/v1/status", &status); status.Pods[1].Limits.Memory != 120*node.MiB {
		t.Errorf("the containers' limits are not summed: %+v", status.Pods[1])
	}

	a = a.Restart(criFlags("--eviction-hard="+criBelow(a, "nodefs.available", -5), "--disposable-containers=*")...)
	h.awaitSandbox(plain, daemons.Gone)
	a.AwaitCondition("DiskPressure", "False")
	a.WantEvicted("plain")
	h.wantRunning(spared...)
}

func TestCRISoftEvictionGivesEveryContainerItsGrace(t *testing.T) {
	h := newCRIHost(t)
	a := h.agent()
	hog := h.holdPod(daemons.Pod{Name: "hog", Labels: criLabels("evictd/grace-period=4s"), Containers: []daemons.Container{
		{Name: "deaf", Args: []string{"--memory", "80Mi", "--ignore-term"}}, {Name: "polite", Args: []string{"--term-delay", "100ms"}},
	}})
	a.AwaitPods("hog")

	a = a.Restart(criFlags("--eviction-soft="+criBelow(a, "memory.available", -40), "--eviction-soft-grace-period=memory.available=100ms")...)
	h.awaitSandbox(hog, "SANDBOX_NOTREADY")
	for i, want := range []int32{137, 0} {
		h.WaitState(hog.Containers[i], "exited")
		h.WaitOutput(hog.Containers[i], "got SIGTERM")
		if status := h.Status(hog.Containers[i]); status.GetExitCode() != want {
			t.Errorf("%s ended with %d, want %d", status.GetMetadata().GetName(), status.GetExitCode(), want)
		}
	}
	if history := a.History(); len(history) != 1 || history[0].GraceSeconds != 4 {
		t.Errorf("want one eviction with the pod's grace: %+v", history)
	}
}

func TestContainerdIsDownAndTheHogStillGoes(t *testing.T) {
	h := newCRIHost(t)
	a := h.agent()
	bystander := h.hold("bystander", "")
	growth := "--memory 200Mi --memory-rate " + agenttest.Pace(200*node.MiB)
	first, releaseFirst := h.waiting("first", growth, "evictd/disposable=true")
	second, releaseSecond := h.waiting("second", growth)
	a = a.Restart(criFlags("--runtime=cri,local", "--eviction-hard="+criBelow(a, "memory.available", 120))...)
	a.AwaitPods("bystander", "first", "second")
	uid := a.PodUID("bystander")

	h.Kill()
	h.awaitSource(a, "runtime/cri", false)
	releaseFirst()
	h.awaitVictims(a, "first")
	a.AwaitPods("bystander", "second")
	a.AwaitCondition("MemoryPressure", "False")
	agenttest.WantVictim(t, a.Run("local", "-- hog "+growth), "memory.available")
	health, err := a.Get("/healthz?verbose")
	nodetest.Check(t, err)
	agenttest.WantText(t, health, "runtime/cri")

	h.Restart()
	h.awaitSource(a, "runtime/cri", true)
	h.awaitSandbox(first, daemons.Gone)
	h.hold("later", "")
	a.AwaitPods("bystander", "later", "second")
	if now := a.PodUID("bystander"); now != uid {
		t.Errorf("the restart changed a UID from %s to %s", uid, now)
	}

	h.Pause()
	releaseSecond()
	h.awaitVictims(a, "first", "local", "second")
	a.AwaitPods("bystander", "later")
	h.Resume()
	h.awaitSandbox(second, "SANDBOX_NOTREADY")
	h.wantRunning(bystander)
	if kills := h.Node.OOMKills(); kills != 0 {
		t.Errorf("the kernel killed %d", kills)
	}
}

func TestCRILayoutIsFollowedAcrossARestart(t *testing.T) {
	h := newCRIHost(t, node.Disk{Path: "/mnt/images", Size: 128 * node.MiB})
	a := h.agent()
	split := func() bool {
		status := a.Status()
		images := status.Signal("imagefs.available").Device
		return images != "" && images != status.Signal("nodefs.available").Device && images == status.Signal("containerfs.available").Device
	}
	if split() {
		t.Fatal("one disk is taken for two")
	}

	// The new root is reached through a link, as operators do it.
	h.Node.Run(node.Cmd("ln", "-s", "/mnt/images", "/var/lib/moved"))
	h.Node.WriteFile(daemons.ContainerdConfigFile, strings.Replace(h.Node.ReadFile(daemons.ContainerdConfigFile), "/var/lib/containerd", "/var/lib/moved/containerd", 1))
	h.Restart()
	h.Load(daemons.Image{Name: daemons.PauseImage})
	h.Load(daemons.Image{Name: daemons.HogImage})
	nodetest.Eventually(t, func() error {
		if !split() {
			return fmt.Errorf("the layout has not been followed: %+v", a.Status().Signals)
		}
		return nil
	})

	// The larger pod has nothing on the disk that is short.
	talker := h.hold("talker", "--log 40Mi", "evictd/disposable=true")
	writer := h.hold("writer", "--disk 30Mi", "evictd/disposable=true", "evictd/priority=10")
	free := h.Node.Space("/mnt/images").Available
	a = a.Restart(criFlags(fmt.Sprintf("--eviction-hard=imagefs.available<%d", free+15*node.MiB))...)
	h.awaitSandbox(writer, daemons.Gone)
	h.awaitFree("/mnt/images", free+29*node.MiB)
	a.WantEvicted("writer")
	h.wantRunning(talker)
}
