//go:build daemons

package daemons_test

import (
	"strings"
	"testing"

	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
)

func TestDocker(t *testing.T) {
	n := daemons.NewNode(t, node.Config{})
	docker := timed(t, func() *daemons.Engine { return daemons.StartDocker(t, n, daemons.DockerConfig{}) })
	pulled := exercise(t, docker)
	for image, want := range map[string]string{daemons.HogImage: "0", pulled: "1"} {
		if got := docker.CLI("image", "inspect", "--format", "{{len .RepoDigests}}", image); got != want {
			t.Errorf("%s has %s digests, want %s", image, got, want)
		}
	}
}

func TestDocker29KeepsImagesInContainerd(t *testing.T) {
	n := daemons.NewNode(t, node.Config{})
	docker := timed(t, func() *daemons.Engine { return daemons.StartDocker29(t, n, daemons.DockerConfig{}) })
	pulled := exercise(t, docker)
	wantRelease(t, docker, "29.")
	if images := n.Run(node.Cmd("ctr", "--namespace", "moby", "images", "list", "--quiet")); !strings.Contains(images, pulled) {
		t.Errorf("containerd lacks %s:\n%s", pulled, images)
	}
}

func TestDockerSharesContainerd(t *testing.T) {
	n := daemons.NewNode(t, node.Config{})
	c := daemons.StartContainerd(t, n, daemons.ContainerdConfig{})
	docker := daemons.StartDocker(t, n, daemons.DockerConfig{
		Containerd: c,
		Settings:   map[string]any{"runtimes": map[string]any{"other": map[string]any{"path": "runc"}}},
	})
	docker.WaitOutput(docker.Run("--runtime", "other", daemons.HogImage), "holding")
	c.WaitOutput(c.RunPod(daemons.Pod{Name: "web", Containers: []daemons.Container{{}}}).Containers[0], "holding")
}

func TestPodman(t *testing.T) {
	n := daemons.NewNode(t, node.Config{})
	exercise(t, timed(t, func() *daemons.Engine { return daemons.StartPodman(t, n, daemons.PodmanConfig{}) }))
}

func TestPodman5(t *testing.T) {
	n := daemons.NewNode(t, node.Config{})
	podman := timed(t, func() *daemons.Engine { return daemons.StartPodman5(t, n, daemons.PodmanConfig{}) })
	exercise(t, podman)
	wantRelease(t, podman, "5.")
}

// wantRelease guards against Debian's programs, which have the same names.
func wantRelease(t *testing.T, e *daemons.Engine, prefix string) {
	t.Helper()
	if got := e.CLI("version", "--format", "{{.Client.Version}}"); !strings.HasPrefix(got, prefix) {
		t.Errorf("%s is of version %s, want %sx", e.Name, got, prefix)
	}
}

// exercise returns the image that it pulled.
func exercise(t *testing.T, e *daemons.Engine) string {
	t.Helper()
	image := daemons.StartRegistry(t, e.Node).Push(daemons.Image{Name: "app:1", Layers: []daemons.Layer{{Size: node.MiB}}})
	if id := e.Pull(image); !e.HasImage(id) || e.HasImage("localhost/absent:1") {
		t.Errorf("want %q and no absent image among:\n%s", id, e.CLI("images"))
	}
	id := e.Run("--memory", "64m", image, "--disk", "1Mi")
	e.WaitOutput(id, "holding")
	e.CLI("stop", id)
	e.WaitState(id, "exited")
	e.WaitState(e.Run("--rm", daemons.HogImage, "--exit"), daemons.Gone)

	e.Kill()
	e.Restart()
	e.WaitState(id, "exited")
	return image
}
