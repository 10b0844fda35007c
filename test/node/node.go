// Package node makes disposable Linux nodes, in which anything may be filled, starved or killed.
//
// A node has namespaces of its own, cgroups with limits beneath the caller's, and loop disks. It
// sees the host's files read-only, but for a private /run, /tmp, /mnt, /dev/shm, /var/lib and
// /var/log. The caller stays outside the limits. Tests use it through package nodetest.
package node

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"sync"

	"github.com/evictd/evictd/test/node/internal/cgtree"
	"github.com/evictd/evictd/test/node/internal/wire"
)

// Node is a running node. Its methods may be called concurrently.
type Node struct {
	name     string
	layout   Layout
	binaries Binaries
	cgroups  cgtree.Tree

	// The keeper removes the node when lifeline is closed, which the death of this process does too.
	keeper    *exec.Cmd
	lifeline  io.Closer
	keeperLog bytes.Buffer

	// use is held for reading while init is used, because Close frees that id for reuse.
	use  sync.RWMutex
	init int

	mu        sync.Mutex
	loops     []loop
	processes []*Process
	oomLog    oomLog
}

// New makes a node, which the caller must Close.
func New(binaries Binaries, config Config) (*Node, error) {
	layouts, err := Layouts()
	if err != nil {
		return nil, err
	}
	n := &Node{name: "evictd-node-" + rand.Text()[:8], layout: cmp.Or(config.Layout, layouts[0]), binaries: binaries}
	if !slices.Contains(layouts, n.layout) {
		return nil, fmt.Errorf("%w: no %s cgroups on a %s host", ErrUnsupported, n.layout, layouts[0])
	}
	if n.cgroups, err = probe(n.name); err != nil {
		return nil, err
	}
	if err := n.boot(config); err != nil {
		return nil, fmt.Errorf("boot node: %w", err)
	}
	n.oomLog = openOOMLog()
	for _, disk := range config.disks() {
		if err := n.AddDisk(disk); err != nil {
			return nil, errors.Join(err, n.Close())
		}
	}
	return n, nil
}

func (n *Node) boot(config Config) (err error) {
	request := wire.Node{Cgroups: n.cgroups, Limits: config.limits(), PureV1: n.layout == V1, Binaries: n.binaries.Dir}
	if n.keeper, err = n.binaries.nodectl("keep", request); err != nil {
		return err
	}
	n.keeper.Stderr = &n.keeperLog
	if n.lifeline, err = n.keeper.StdinPipe(); err != nil {
		return err
	}
	n.init, err = launch(n.keeper, n.keeper.Start)
	return err
}

// Close kills every process of the node, frozen or not, and removes its cgroups and disks.
// Calling it again does nothing.
func (n *Node) Close() error {
	n.use.Lock()
	closed := n.init == 0
	n.init = 0
	n.use.Unlock()
	if closed {
		return nil
	}

	n.lifeline.Close()
	err := n.keeper.Wait()
	if err != nil {
		err = fmt.Errorf("remove node: %w: %s", err, &n.keeperLog)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.oomLog.close()
	for _, loop := range n.loops {
		err = errors.Join(err, loop.waitDetached())
	}
	return err
}

// Layout returns the node's arrangement of cgroups.
func (n *Node) Layout() Layout { return n.layout }

// CgroupRoot returns where, inside the node, the hierarchy of a controller is mounted.
func (n *Node) CgroupRoot(controller string) string {
	for _, group := range n.cgroups.Groups {
		if n.layout != V2 && group.Has(controller) {
			return cgtree.Root + "/" + group.MountName()
		}
	}
	return cgtree.Root
}

// Name is unique to the node. On the host, its cgroups and the files behind its disks bear it.
func (n *Node) Name() string { return n.name }
