//go:build daemons

package containers

import (
	"syscall"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
)

func TestByHandOnDocker(t *testing.T) {
	onEngines(t, scope{}, func(t *testing.T, h engineHost) {
		n := h.Node
		web := h.Run("--name", "web", "--restart", "always", "--stop-timeout", "45", daemons.HogImage)
		job := h.Run("--name", "job", "--label", "evictd/disposable", daemons.HogImage, "--ignore-term")
		vault := h.Run("--name", "vault", "--label", "evictd/protected", daemons.HogImage)
		a := agenttest.Start(t, n, "--runtime=local,docker", "--docker-endpoint=unix://"+h.Socket)
		a.AwaitPods("job", "vault", "web")
		h.WaitOutput(web, "holding")
		h.WaitOutput(job, "holding")

		agenttest.WantExit(t, n.Start(node.Cmd("evictd", "evict", "web").As(4001)), 1, "only root may evict")
		agenttest.WantExit(t, n.Start(node.Cmd("evictd", "evict", "--force", vault)), 1, "it is protected")
		agenttest.WantExit(t, n.Start(node.Cmd("evictd", "evict", web[:12])), 0, "with a grace of 45s", "Evicted "+h.Name+"/web.")
		h.WaitOutput(web, "got SIGTERM")
		agenttest.WantExit(t, n.Start(node.Cmd("evictd", "drain", "--grace-period=0")), 0, "Evicted "+h.Name+"/job.", "Left "+h.Name+"/vault: it is protected.")
		for id, want := range map[string]string{web: "exited", job: daemons.Gone, vault: "running"} {
			if got := h.State(id); got != want {
				t.Errorf("container %.12s is %s, want %s", id, got, want)
			}
		}
	})
}

func TestByHandOnCRI(t *testing.T) {
	n := daemons.NewNode(t, node.Config{})
	containerd := daemons.StartContainerd(t, n, daemons.ContainerdConfig{})
	start := func(name string, args ...string) string {
		id := containerd.RunPod(daemons.Pod{Name: name, Namespace: "shop", Containers: []daemons.Container{{Args: args}}}).Containers[0]
		containerd.WaitOutput(id, "holding")
		return id
	}
	meek, stubborn := start("meek"), start("stubborn", "--ignore-term")
	a := agenttest.Start(t, n, "--runtime=cri")
	a.AwaitPods("meek", "stubborn")

	agenttest.WantExit(t, n.Start(node.Cmd("evictd", "evict", "shop/meek")), 0, "Evicted shop/meek.")
	containerd.WaitOutput(meek, "got SIGTERM")

	// With no gate a pod gets past the closed admission, and the drain has to notice it.
	drain := n.Start(node.Cmd("evictd", "drain", "--grace-period=1h")).WaitOutput("Evicting shop/stubborn")
	drain.Signal(syscall.SIGSTOP) // Or it would catch the pod half started.
	late := start("late")
	drain.Signal(syscall.SIGCONT)
	drain.WaitOutput("Evicted shop/late.")
	agenttest.WantExit(t, n.Start(node.Cmd("evictd", "evict", "--force", "stubborn")), 0)
	agenttest.WantExit(t, drain, 0, "2 evicted")
	for _, id := range []string{meek, stubborn, late} {
		containerd.WaitState(id, "exited")
	}
}
