package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/evictd/evictd/test/node"
)

const (
	threshold  = 500 * node.MiB
	bystanders = 5
	// nodeSize leaves a hog about half a second to get up to speed.
	nodeSize = 1280 * node.MiB
)

// contest is one kind of hog on a node of its own.
type contest struct {
	name, signal string
	// resource is the hog's flag, and extra any further ones.
	resource, extra string
	config          node.Config
	// available measures the signal from outside the node.
	available func(*node.Node) (int64, error)
}

var diskNode = node.Config{Memory: 4 * node.GiB, Disks: []node.Disk{{Size: nodeSize}}}

var contests = []contest{
	{"Memory", "memory.available", "--memory", "", node.Config{Memory: nodeSize}, memoryAvailable},
	{"Disk, by write", "nodefs.available", "--disk", "", diskNode, diskAvailable},
	{"Disk, by fallocate", "nodefs.available", "--disk", "--fallocate", diskNode, diskAvailable},
}

func memoryAvailable(n *node.Node) (int64, error) {
	used, err := n.MemoryUsed()
	active, activeErr := n.MemoryStat("active_file")
	inactive, inactiveErr := n.MemoryStat("inactive_file")
	return nodeSize - used + active + inactive, errors.Join(err, activeErr, inactiveErr)
}

func diskAvailable(n *node.Node) (int64, error) {
	space, err := n.Space("/var/lib")
	return space.Available, err
}

// hold runs the races, after one that is not counted: a virtual machine is slow to
// give out memory that it has never touched.
func (c contest) hold(binaries node.Binaries, trials int, rate string) (results []result, err error) {
	n, err := node.New(binaries, c.config)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, n.Close()) }()
	if _, err := start(n, "started", "evictd --eviction-pressure-transition-period 0s --eviction-hard "+c.signal+"<500Mi"); err != nil {
		return nil, err
	}

	// They rank before the hog, so only the rule that spares them keeps them alive.
	standing := make([]*node.Process, bystanders)
	for trial := range trials + 1 {
		for i, bystander := range standing {
			if bystander == nil || !bystander.Running() {
				if standing[i], err = start(n, "holding", fmt.Sprintf("evictd run --strict --name bystander-%d -- hog %s 20Mi", i, c.resource)); err != nil {
					return nil, err
				}
			}
		}
		result, err := c.race(n, rate)
		if err != nil {
			return nil, err
		}
		for _, bystander := range standing {
			if !bystander.Running() {
				result.bystandersKilled++
			}
		}
		if trial > 0 {
			results = append(results, result)
		}
	}
	return results, nil
}

func start(n *node.Node, ready, words string) (*node.Process, error) {
	process, err := n.Start(node.Cmd(strings.Fields(words)...))
	if err != nil {
		return nil, err
	}
	return process, process.WaitOutput(ready)
}
