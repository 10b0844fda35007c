//go:build daemons

package daemons_test

import (
	"testing"

	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
)

func TestContainerd(t *testing.T) {
	n := daemons.NewNode(t, node.Config{Disks: []node.Disk{{}, {Path: "/mnt/images"}}})
	c := timed(t, func() *daemons.Containerd {
		return daemons.StartContainerd(t, n, daemons.ContainerdConfig{Root: "/mnt/images/containerd"})
	})
	if !c.Image(daemons.PauseImage).GetPinned() || c.Image(daemons.HogImage).GetPinned() {
		t.Errorf("want only the sandbox image pinned: %v", c.ListImages())
	}
	if !n.Exists(daemons.NRISocket) {
		t.Error("NRI is not served")
	}

	registry, base := daemons.StartRegistry(t, n), daemons.Layer{Name: "base", Size: 8 * node.MiB}
	c.Load(daemons.Image{Name: "localhost/first:1", Layers: []daemons.Layer{base}})
	before := n.Space("/mnt/images")
	second := registry.Push(daemons.Image{Name: "second:1", Layers: []daemons.Layer{base, {Files: 500}}})
	c.Pull(second)
	after := n.Space("/mnt/images")
	if bytes, inodes := before.Available-after.Available, before.InodesFree-after.InodesFree; bytes > 4*node.MiB || inodes < 500 {
		t.Errorf("500 files on a shared base took %d bytes and %d inodes", bytes, inodes)
	}

	id := c.RunPod(daemons.Pod{Name: "web", CgroupParent: "/pods/web", Containers: []daemons.Container{
		{Image: second, Args: []string{"--disk", "1Mi"}, MemoryLimit: 64 * node.MiB},
	}}).Containers[0]
	c.WaitOutput(id, "holding")
	if cgroup := n.CgroupRoot("memory") + "/pods/web/" + id; !n.Exists(cgroup) {
		t.Errorf("no %s", cgroup)
	}
	c.Pause()
	c.Resume()
	c.Kill()
	c.Restart()
	c.WaitState(id, "running")
}

func TestUnpinnedSandboxImage(t *testing.T) {
	c := daemons.StartContainerd(t, daemons.NewNode(t, node.Config{}), daemons.ContainerdConfig{UnpinnedSandbox: true})
	c.RunPod(daemons.Pod{Name: "empty"})
	c.Restart()
	if !c.Image(c.LoadPinned(daemons.Image{Name: "localhost/kept:1"})).GetPinned() {
		t.Error("LoadPinned did not pin")
	}
	if c.Image(daemons.PauseImage).GetPinned() {
		t.Error("the sandbox image is pinned")
	}
}
