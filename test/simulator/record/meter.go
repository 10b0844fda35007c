package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/test/node"
)

const (
	interval = 50 * time.Millisecond
	// cgroup keeps the node's first process out of the figures.
	cgroup = "/workload"
)

// meter reads the workload's usage from outside the node, so that it adds nothing to it.
type meter struct {
	node  *node.Node
	group *cgroups.Group
	// empty is what the disk had available before the workload.
	empty int64
}

func newMeter(n *node.Node) (*meter, error) {
	space, err := n.Space(disk)
	if err != nil {
		return nil, err
	}
	m := &meter{node: n, empty: space.Available}
	return m, n.Do(func() error {
		hierarchy, err := cgroups.Detect(cgroups.DefaultMount)
		if err == nil {
			m.group, err = hierarchy.Create(cgroup)
		}
		return err
	})
}

func (m *meter) close() { m.group.Close() }

// trace writes a row at each interval. A row has the time of its reading, which may be late.
func (m *meter) trace(to io.Writer, workload *node.Process, length time.Duration) error {
	rows := bufio.NewWriter(to)
	fmt.Fprintln(rows, "milliseconds,memory,disk,tasks")
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	began := time.Now()
	for elapsed := time.Duration(0); elapsed < length; elapsed = time.Since(began) {
		memory, memoryErr := m.group.Memory()
		tasks, tasksErr := m.group.Tasks()
		// statfs counts unlinked files as the agent does, and is quicker than a walk.
		space, spaceErr := m.node.Space(disk)
		if err := errors.Join(memoryErr, tasksErr, spaceErr); err != nil {
			return err
		}
		fmt.Fprintf(rows, "%d,%d,%d,%d\n", elapsed.Milliseconds(), memory.Unreclaimable(), m.empty-space.Available, tasks)
		select {
		case <-ticker.C:
		case <-workload.Done():
			return fmt.Errorf("the script ended after %v:\n%s%s", elapsed, workload.Stdout(), workload.Stderr())
		}
	}
	return rows.Flush()
}
