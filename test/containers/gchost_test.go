//go:build daemons

package containers

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

const (
	anyImageAge = "--minimum-image-ttl-duration=0s"
	// noMarks leaves collection to pressure, and noDiskThresholds to the marks.
	noMarks          = "--image-gc-high-threshold=100"
	noDiskThresholds = "--eviction-hard=nodefs.available<0%,imagefs.available<0%,nodefs.inodesFree<0%,imagefs.inodesFree<0%"
)

// imageHost is a node with one daemon, and a registry to pull from.
type imageHost struct {
	*nodetest.Node
	t        *testing.T
	registry *daemons.Registry
	store    interface {
		Pull(reference string) string
		HasImage(reference string) bool
	}
	// One of engine and containerd is nil.
	engine     *engineHost
	containerd *daemons.Containerd
	flags      []string
}

// imageDisks are by default one of 256 MiB.
func imageDisks(disks []node.Disk) []node.Disk {
	if len(disks) == 0 {
		return []node.Disk{{}}
	}
	return disks
}

func newCRIImageHost(t *testing.T, disks ...node.Disk) *imageHost {
	t.Helper()
	n := daemons.NewNode(t, node.Config{Disks: imageDisks(disks)})
	c := daemons.StartContainerd(t, n, daemons.ContainerdConfig{UnpinnedSandbox: true})
	return &imageHost{Node: n, t: t, registry: daemons.StartRegistry(t, n), store: c, containerd: c, flags: []string{"--runtime=cri"}}
}

func (e engine) imageHost(t *testing.T, disks ...node.Disk) *imageHost {
	t.Helper()
	h := e.host(t, imageDisks(disks)...)
	return &imageHost{
		Node: h.Node, t: t, registry: daemons.StartRegistry(t, h.Node), store: h, engine: &h,
		flags: []string{"--runtime=docker", "--docker-endpoint=unix://" + h.Socket},
	}
}

func onImageHosts(t *testing.T, s scope, test func(*testing.T, *imageHost)) {
	t.Helper()
	eachEngine(t, s, func(t *testing.T, e engine) { test(t, e.imageHost(t)) })
}

func (h *imageHost) agent(flags ...string) *agenttest.Agent {
	h.t.Helper()
	return agenttest.Start(h.t, h.Node, slices.Concat(h.flags, flags)...)
}

// pull pulls an image with the layers, and returns its reference.
func (h *imageHost) pull(name string, layers ...daemons.Layer) string {
	h.t.Helper()
	reference := h.registry.Push(daemons.Image{Name: name + ":1", Layers: layers})
	h.store.Pull(reference)
	return reference
}

func (h *imageHost) pullEach(size int64, names ...string) (references []string) {
	h.t.Helper()
	for _, name := range names {
		references = append(references, h.pull(name, daemons.Layer{Size: size}))
	}
	return references
}

// permilleFree returns the thousandths of /var/lib that are available.
func (h *imageHost) permilleFree() int64 {
	space := h.Space("/var/lib")
	return space.Available * 1000 / space.Capacity
}

// fillTo takes room on /var/lib, as a host process would, until so many thousandths are left.
func (h *imageHost) fillTo(permille int64) {
	h.t.Helper()
	space := h.Space("/var/lib")
	h.take(space.Available - space.Capacity*permille/1000)
}

func (h *imageHost) take(bytes int64) {
	h.t.Helper()
	nodetest.Check(h.t, h.Do(func() error {
		file, err := os.CreateTemp("/var/lib", "filler-")
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		return unix.Fallocate(int(file.Fd()), 0, 0, bytes)
	}))
}

func (h *imageHost) glob(pattern string) (paths []string) {
	nodetest.Check(h.t, h.Do(func() (err error) {
		paths, err = filepath.Glob(pattern)
		return err
	}))
	return paths
}

func (h *imageHost) present(references ...string) []string {
	return slices.DeleteFunc(slices.Clone(references), func(reference string) bool { return !h.store.HasImage(reference) })
}

func (h *imageHost) wantImages(references ...string) {
	h.t.Helper()
	if present := h.present(references...); len(present) != len(references) {
		h.t.Errorf("of %q only %q are left", references, present)
	}
}

// awaitRemovals waits for at least so many records of an action, and returns them all.
func awaitRemovals(t *testing.T, a *agenttest.Agent, action string, count int) (records []agenttest.Record) {
	t.Helper()
	nodetest.Eventually(t, func() error {
		if records = removalsOf(a, action); len(records) < count {
			return fmt.Errorf("want %d of %s, and the history is %+v", count, action, a.History())
		}
		return nil
	})
	return records
}

func removalsOf(a *agenttest.Agent, action string) []agenttest.Record {
	return slices.DeleteFunc(a.History(), func(r agenttest.Record) bool { return r.Action != action })
}

// awaitRelief waits until no threshold on a signal has tripped.
func awaitRelief(t *testing.T, a *agenttest.Agent, signal string) {
	t.Helper()
	nodetest.Eventually(t, func() error {
		for _, threshold := range a.Status().Signal(signal).Thresholds {
			if threshold.Tripped {
				return fmt.Errorf("%s is still short: %+v", signal, threshold.Reason)
			}
		}
		return nil
	})
}
