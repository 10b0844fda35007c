package cgroups

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strconv"

	"github.com/evictd/evictd/internal/sys/kernelfile"
)

// Tasks counts the group's threads, zombies included: each holds a PID.
func (g *Group) Tasks() (int64, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.number(pids, "pids.current")
}

// TaskLimit reads the group's own limit on Tasks.
func (g *Group) TaskLimit() (int64, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.limit(pids, "pids.max")
}

// SetTaskLimit sets the group's own limit on Tasks, which may be Unlimited.
func (g *Group) SetTaskLimit(limit int64) error {
	if limit == Unlimited {
		return g.write(pids, "pids.max", "max")
	}
	return g.write(pids, "pids.max", fmt.Sprint(limit))
}

// Processes lists the live processes of the group and its descendants, in order.
// One outside this PID namespace is listed as 0, or on v1 not at all. A group that
// has been removed has none.
func (g *Group) Processes() ([]int, error) { return g.processesUnder(memory) }

func (g *Group) processesUnder(c controller) ([]int, error) {
	directories := []string{"."}
	if !isLeaf(g.roots[c], ".") {
		var err error
		if directories, err = subtree(g.roots[c]); err != nil {
			return nil, fmt.Errorf("cgroup %s: %w", g.path, err)
		}
	}
	return g.processesIn(c, directories...)
}

// OwnProcesses is Processes without those of the descendants.
func (g *Group) OwnProcesses() ([]int, error) { return g.processesIn(memory, ".") }

func (g *Group) processesIn(c controller, directories ...string) ([]int, error) {
	var processes []int
	for _, directory := range directories {
		text, err := g.roots[c].ReadFile(path.Join(directory, "cgroup.procs"))
		// A threaded group cannot be listed; its parent lists its processes.
		if err != nil && directory == "." && !Gone(err) {
			return nil, fmt.Errorf("cgroup %s: %w", g.path, err)
		}
		for field := range bytes.FieldsSeq(text) {
			if pid, err := strconv.Atoi(string(field)); err == nil && pid >= 0 {
				processes = append(processes, pid)
			}
		}
	}
	slices.Sort(processes)
	return slices.Compact(processes), nil
}

// Empty reports whether the group and its descendants have no live process.
func (g *Group) Empty() (bool, error) {
	if !g.unified() {
		processes, err := g.Processes()
		return err == nil && len(processes) == 0, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	events, err := g.text("cgroup.events")
	if Gone(err) {
		return true, nil
	}
	populated, ok := kernelfile.Field(events, "populated")
	return ok && populated == 0, err
}
