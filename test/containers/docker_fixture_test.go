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

// engineHost is a node with Docker or Podman.
type engineHost struct {
	*daemons.Engine
	engine
	t *testing.T
}

// agent keeps no reserve file, so that the tests' sums hold.
func (h engineHost) agent(flags ...string) *agenttest.Agent {
	h.t.Helper()
	own := []string{"--runtime=docker", "--docker-endpoint=unix://" + h.Socket, "--reserve-size=0", "--eviction-pressure-transition-period=0s"}
	return agenttest.Start(h.t, h.Node, append(own, flags...)...)
}

// hog runs one with the engine's options and its own flags, and waits for the text.
func (h engineHost) hog(name, options, flags, text string) {
	h.t.Helper()
	h.Run(slices.Concat([]string{"--name", name}, strings.Fields(options), []string{daemons.HogImage}, strings.Fields(flags))...)
	h.WaitOutput(name, text)
}

func (h engineHost) hold(name, options, flags string) {
	h.t.Helper()
	h.hog(name, options, flags, "holding")
}

// waiting runs a hog that grows when it is released. After a restart it grows at once.
func (h engineHost) waiting(name, options, flags string) (release func()) {
	h.t.Helper()
	h.Node.Run(node.Cmd("mkdir", "-p", "/run/cues"))
	h.hog(name, options+" --volume /run/cues:/cues", flags+" --wait-file /cues/"+name, "ready")
	return func() { h.Node.WriteFile("/run/cues/"+name, "") }
}

// script runs the node's shell in a container.
func (h engineHost) script(name, options, script string) {
	h.t.Helper()
	args := append([]string{"--name", name, "--entrypoint", "/usr/bin/sh", "--env", "PATH=/usr/bin"}, strings.Fields(options)...)
	for _, directory := range []string{"/usr", "/lib", "/lib64"} {
		if h.Node.Exists(directory) {
			args = append(args, "--volume", directory+":"+directory+":ro")
		}
	}
	h.Run(append(args, daemons.HogImage, "-c", script)...)
}

// diskBelow is a threshold on nodefs that is met once so many MiB more are in use. Those
// that are negative have to be freed.
func (h engineHost) diskBelow(mebibytes int64) string {
	h.t.Helper()
	return fmt.Sprintf("--eviction-hard=nodefs.available<%d", h.Node.Space("/var/lib").Available-mebibytes*node.MiB)
}

func (h engineHost) wantState(state string, names ...string) {
	h.t.Helper()
	for _, name := range names {
		if got := h.State(name); got != state {
			h.t.Errorf("%s is %s, want %s", name, got, state)
		}
	}
}

type engineContainer struct {
	RestartCount int
	State        struct{ Status string }
	Mounts       []struct{ Source, Destination string }
}

func (h engineHost) details(name string) (details engineContainer) {
	h.t.Helper()
	if !h.Inspect(name, &details) {
		h.t.Fatalf("%s is gone", name)
	}
	return details
}

// volumeOf returns the directory of the volume that a container has on /data.
func (h engineHost) volumeOf(name string) string {
	h.t.Helper()
	for _, mount := range h.details(name).Mounts {
		if mount.Destination == "/data" {
			return mount.Source
		}
	}
	h.t.Fatalf("%s has nothing on /data", name)
	return ""
}

// wantData fails unless the directory holds at least so many MiB.
func (h engineHost) wantData(directory string, mebibytes int) {
	h.t.Helper()
	var size int
	if _, err := fmt.Sscan(h.Node.Run(node.Cmd("du", "-sm", directory)), &size); err != nil || size < mebibytes {
		h.t.Errorf("%s holds %d MiB, want %d: %v", directory, size, mebibytes, err)
	}
}

// awaitEngineVictims waits until so many evictions are on record, and then wants these, in any order.
func awaitEngineVictims(t *testing.T, a *agenttest.Agent, names ...string) {
	t.Helper()
	slices.Sort(names)
	nodetest.Eventually(t, func() error {
		if got := slices.Sorted(slices.Values(a.Evicted())); !slices.Equal(got, names) {
			status, _ := a.Get("/v1/status")
			return fmt.Errorf("evicted %q, want %q\n%s", got, names, status)
		}
		return nil
	})
}

// awaitEngineHealth waits until the first Docker endpoint is reported as working, or as not.
func awaitEngineHealth(t *testing.T, a *agenttest.Agent, healthy bool) {
	t.Helper()
	nodetest.Eventually(t, func() error {
		sources := a.Status().Sources
		for _, source := range sources {
			if source.Name == "runtime/docker" && (source.Error == "") == healthy {
				return nil
			}
		}
		return fmt.Errorf("the sources are %+v", sources)
	})
}

// memoryBelow is a threshold that is met once so many MiB more are in use.
func (h engineHost) memoryBelow(mebibytes int64) string {
	h.t.Helper()
	a := agenttest.Start(h.t, h.Node)
	defer a.Stop()
	return fmt.Sprintf("memory.available<%d", *a.Status().Signal("memory.available").Available-mebibytes*node.MiB)
}
