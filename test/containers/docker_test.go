//go:build daemons

package containers

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// staysDown watches a container for longer than either daemon takes to restart one.
func (h engineHost) staysDown(name string) {
	h.t.Helper()
	h.WaitState(name, "exited")
	nodetest.Throughout(h.t, time.Second, func() error {
		if state := h.State(name); state != "exited" {
			return fmt.Errorf("%s is %s again", name, state)
		}
		return nil
	})
}

func TestDockerMemoryHogGoesAloneAndStaysDown(t *testing.T) {
	onEngines(t, scope{contact: true}, func(t *testing.T, h engineHost) {
		h.hold("reserved", "--memory-reservation 100m", "--memory 24Mi")
		h.hold("protected", "--label evictd/protected", "--memory 24Mi")
		h.hold("kubelets", "--label io.kubernetes.pod.uid=1", "")
		h.hold("paused", "--label evictd/priority=1000", "")
		h.CLI("pause", "paused")
		release := h.waiting("hog", "--restart always", "--memory 160Mi")
		a := h.agent("--eviction-hard=" + h.memoryBelow(100))
		a.AwaitPods("hog", "paused", "protected", "reserved")

		release()
		awaitEngineVictims(t, a, "hog")
		h.staysDown("hog")
		if restarts := h.details("hog").RestartCount; restarts != 0 {
			t.Errorf("the hog was restarted %d times", restarts)
		}
		a.WantEvicted("hog")
		h.wantState("running", "reserved", "protected", "kubelets")
		h.wantState("paused", "paused")
	})
}

func TestDockerSoftEvictionGivesGraceAndStaysDown(t *testing.T) {
	onEngines(t, scope{contact: true}, func(t *testing.T, h engineHost) {
		h.hold("stubborn", "--restart always --stop-timeout 3", "--memory 160Mi --ignore-term")
		a := h.agent("--eviction-soft="+h.memoryBelow(-80), "--eviction-soft-grace-period=memory.available=100ms")
		awaitEngineVictims(t, a, "stubborn")
		h.staysDown("stubborn")
		h.WaitOutput("stubborn", "got SIGTERM")
		if grace, restarts := a.History()[0].GraceSeconds, h.details("stubborn").RestartCount; grace != 3 || restarts != 0 {
			t.Errorf("%v s of grace and %d restarts, want 3 and 0", grace, restarts)
		}
		// When dockerd starts, it starts what has the policy "always" even if that was stopped.
		h.Restart()
		h.wantState("exited", "stubborn")
	})
}

func TestDockerPodsFollowEvents(t *testing.T) {
	onEngines(t, scope{contact: true}, func(t *testing.T, h engineHost) {
		a := h.agent()
		await := func(want func(pod.Pod) bool) (found pod.Pod) {
			t.Helper()
			nodetest.Eventually(t, func() error {
				var status struct{ Pods []pod.Pod }
				a.Decode("/v1/status", &status)
				if len(status.Pods) != 1 || !want(status.Pods[0]) {
					return fmt.Errorf("the pods are %+v", status.Pods)
				}
				found = status.Pods[0]
				return nil
			})
			return found
		}
		h.hold("first", "--memory 64m --stop-timeout 7 --label evictd/priority=5", "")
		first := await(func(p pod.Pod) bool {
			return p.String() == h.Name+"/first" && p.Priority == 5 && p.Limits.Memory == 64*node.MiB && p.GracePeriod == 7*time.Second
		})
		h.CLI("rename", "first", "second")
		await(func(p pod.Pod) bool { return p.Name == "second" && p.UID == first.UID })
		if h.has(updateEvents) {
			h.CLI("update", "--memory", "96m", "second")
			await(func(p pod.Pod) bool { return p.Limits.Memory == 96*node.MiB })
		}
		h.CLI("restart", "second")
		await(func(p pod.Pod) bool { return p.UID != first.UID })
		h.CLI("kill", "second")
		a.AwaitPods()
	})
}

func TestDockerIsDownAndTheHogStillGoes(t *testing.T) {
	t.Parallel()
	for name, outage := range map[string]struct{ begin, end func(*daemons.Daemon) }{
		"killed": {(*daemons.Daemon).Kill, (*daemons.Daemon).Restart},
		"hung":   {(*daemons.Daemon).Pause, (*daemons.Daemon).Resume},
	} {
		t.Run(name, func(t *testing.T) {
			eachEngine(t, scope{}, func(t *testing.T, e engine) {
				h := e.hostOn(t, daemons.NewNode(t, node.Config{}), daemons.DockerConfig{Settings: map[string]any{"live-restore": true}})
				h.hold("bystander", "--label evictd/priority=1000", "")
				h.hog("hog", "--restart always", "--memory 200Mi --wait-signal", "ready")
				var details struct{ State struct{ Pid int } }
				h.Inspect("hog", &details)
				a := h.agent("--eviction-hard=" + h.memoryBelow(100))
				a.AwaitPods("bystander", "hog")

				outage.begin(h.Daemon)
				h.Node.Run(node.Shell(fmt.Sprint("kill -USR1 ", details.State.Pid)))
				awaitEngineVictims(t, a, "hog")
				a.AwaitCondition("MemoryPressure", "False")
				if name == "killed" { // One that hangs shows when a call has run out of time.
					awaitEngineHealth(t, a, false)
				}

				outage.end(h.Daemon)
				awaitEngineHealth(t, a, true)
				h.awaitEvictionsDone() // Podman restarts it meanwhile.
				h.staysDown("hog")
				a.AwaitPods("bystander")
				a.WantEvicted("hog")
			})
		})
	}
}

func TestPodmanIsDownAndTheHogStillGoes(t *testing.T) {
	onEngines(t, scope{needs: libpod, contact: true}, func(t *testing.T, h engineHost) {
		h.hog("hog", "--restart always", "--memory 200Mi --wait-signal", "ready")
		a := h.agent("--eviction-hard=" + h.memoryBelow(100))
		a.AwaitPods("hog")

		h.Kill()
		awaitEngineHealth(t, a, false)
		h.CLI("kill", "--signal", "USR1", "hog")
		awaitEngineVictims(t, a, "hog")
		a.AwaitCondition("MemoryPressure", "False")

		h.Restart()
		h.awaitEvictionsDone()
		h.staysDown("hog")
	})
}

func TestDockerAndCRIShareAContainerd(t *testing.T) {
	eachEngine(t, scope{needs: dockerd}, func(t *testing.T, e engine) {
		n := daemons.NewNode(t, node.Config{})
		containerd := daemons.StartContainerd(t, n, daemons.ContainerdConfig{})
		h := e.hostOn(t, n, daemons.DockerConfig{Containerd: containerd})
		limit := map[string]string{"evictd/limit.ephemeral-storage": "4Mi"}
		containerd.RunPod(daemons.Pod{Name: "cri-calm", Containers: []daemons.Container{{}}})
		containerd.RunPod(daemons.Pod{Name: "cri-hog", Labels: limit, Containers: []daemons.Container{{Args: []string{"--disk", "8Mi"}}}})
		h.hold("docker-calm", "", "")
		h.hold("docker-hog", "--label evictd/limit.ephemeral-storage=4Mi", "--disk 8Mi")

		// An endpoint that nobody serves degrades only itself.
		a := agenttest.Start(t, n, "--runtime=cri,docker", "--docker-endpoint=unix:///run/absent.sock,unix://"+h.Socket)
		awaitEngineVictims(t, a, "cri-hog", "docker-hog")
		a.AwaitPods("cri-calm", "docker-calm")
		awaitEngineHealth(t, a, false)
	})
}

func TestPodmanPodKeepsItsInfraContainer(t *testing.T) {
	onEngines(t, scope{needs: libpod, contact: true}, func(t *testing.T, h engineHost) {
		h.CLI("pod", "create", "--name", "shop", "--infra-name", "holder", "--infra-image", daemons.HogImage, "--network", "none", "--share", "ipc,uts")
		for name, size := range map[string]string{"calm": "1Mi", "hog": "8Mi"} {
			h.CLI("run", "--detach", "--pod", "shop", "--network", "none", "--name", name,
				"--annotation", "evictd/limit.ephemeral-storage=4Mi", daemons.HogImage, "--disk", size)
		}
		a := h.agent("--disposable-containers=*")
		awaitEngineVictims(t, a, "hog")
		h.WaitState("hog", daemons.Gone)
		a.AwaitPods("calm", "holder")
		var protected []bool
		for _, p := range a.Status().Pods {
			protected = append(protected, p.Protected)
		}
		if !slices.Equal(protected, []bool{false, true}) {
			t.Errorf("calm and holder are protected: %v, want the latter alone", protected)
		}
	})
}
