//go:build daemons

package containers

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// criHost is a node with containerd, whose logs are on a disk of their own.
type criHost struct {
	*daemons.Containerd
	t *testing.T
}

func newCRIHost(t *testing.T, disks ...node.Disk) criHost {
	t.Helper()
	n := daemons.NewNode(t, node.Config{Disks: append([]node.Disk{{}, {Path: "/var/log", Size: 128 * node.MiB}}, disks...)})
	return criHost{daemons.StartContainerd(t, n, daemons.ContainerdConfig{}), t}
}

// criFlags keep collection out of tests that are not about it.
func criFlags(flags ...string) []string {
	return append([]string{
		"--runtime=cri", "--image-gc-high-threshold=100", "--keep-images=*", "--reserve-size=0", "--eviction-pressure-transition-period=0s",
	}, flags...)
}

func (h criHost) agent(flags ...string) *agenttest.Agent {
	h.t.Helper()
	return agenttest.Start(h.t, h.Node, criFlags(flags...)...)
}

func criLabels(pairs ...string) map[string]string {
	labels := map[string]string{}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		labels[key] = value
	}
	return labels
}

// hold starts a pod of one hog, and returns once that has all that it asked for.
func (h criHost) hold(name, flags string, labels ...string) *daemons.Sandbox {
	h.t.Helper()
	return h.holdPod(daemons.Pod{Name: name, Labels: criLabels(labels...), Containers: []daemons.Container{{Args: strings.Fields(flags)}}})
}

func (h criHost) holdPod(pod daemons.Pod) *daemons.Sandbox {
	h.t.Helper()
	sandbox := h.RunPod(pod)
	for _, id := range sandbox.Containers {
		h.WaitOutput(id, "holding")
	}
	return sandbox
}

// waiting starts a hog that grows once it is released, which needs no containerd.
func (h criHost) waiting(name, flags string, labels ...string) (sandbox *daemons.Sandbox, release func()) {
	h.t.Helper()
	signals := "/run/signals/" + name
	h.Node.WriteFile(signals+"/ready", "")
	sandbox = h.RunPod(daemons.Pod{Name: name, Labels: criLabels(labels...), Containers: []daemons.Container{{
		Args: strings.Fields(flags + " --wait-file /signals/go"), Mounts: map[string]string{"/signals": signals},
	}}})
	h.WaitOutput(sandbox.Containers[0], "ready")
	return sandbox, func() { h.Node.WriteFile(signals+"/go", "") }
}

// criBelow returns a threshold that is met once the signal has fallen by so many MiB.
func criBelow(a *agenttest.Agent, signal string, mebibytes int64) string {
	return fmt.Sprintf("%s<%d", signal, *a.Status().Signal(signal).Available-mebibytes*node.MiB)
}

func (h criHost) wantRunning(sandboxes ...*daemons.Sandbox) {
	h.t.Helper()
	for _, sandbox := range sandboxes {
		for _, id := range sandbox.Containers {
			if state := h.State(id); state != "running" {
				h.t.Errorf("a container of %s is %s", sandbox.Config.GetMetadata().GetName(), state)
			}
		}
	}
}

// awaitSandbox waits for "SANDBOX_READY", "SANDBOX_NOTREADY" or daemons.Gone.
func (h criHost) awaitSandbox(sandbox *daemons.Sandbox, want string) {
	h.t.Helper()
	nodetest.Eventually(h.t, func() error {
		state := daemons.Gone
		for _, listed := range h.ListSandboxes() {
			if listed.GetId() == sandbox.ID {
				state = listed.GetState().String()
			}
		}
		if state != want {
			return fmt.Errorf("%s is %s, want %s", sandbox.Config.GetMetadata().GetName(), state, want)
		}
		return nil
	})
}

func (h criHost) awaitFree(path string, bytes int64) {
	h.t.Helper()
	nodetest.Eventually(h.t, func() error {
		if free := h.Node.Space(path).Available; free < bytes {
			return fmt.Errorf("%s has %d bytes free, want %d", path, free, bytes)
		}
		return nil
	})
}

func (h criHost) awaitVictims(a *agenttest.Agent, names ...string) {
	h.t.Helper()
	nodetest.Eventually(h.t, func() error {
		if got := a.Evicted(); !slices.Equal(got, names) {
			return fmt.Errorf("evicted %q, want %q", got, names)
		}
		return nil
	})
}

func (h criHost) awaitSource(a *agenttest.Agent, name string, healthy bool) {
	h.t.Helper()
	nodetest.Eventually(h.t, func() error {
		sources := a.Status().Sources
		for _, source := range sources {
			if source.Name == name && (source.Error == "") == healthy {
				return nil
			}
		}
		return fmt.Errorf("want %s with health %t, got %+v", name, healthy, sources)
	})
}
