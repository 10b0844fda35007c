package cgroups

import (
	"errors"
	"fmt"
	"path"
	"slices"
)

// Freeze asks the kernel to stop every task of the group, and does not wait. On a hybrid host, a group that the
// v1 freezer does not have, such as a systemd unit's, is frozen through the v2 tree.
func (g *Group) Freeze() error {
	if _, err := g.members(); err != nil {
		return err
	}
	if g.roots[freezer] != nil || g.roots[hybridTree] == nil {
		return g.write(freezer, g.pick("freezer.state", "cgroup.freeze"), g.pick("FROZEN", "1"))
	}
	if err := g.checkHybridTree(); err != nil {
		return err
	}
	return g.write(hybridTree, "cgroup.freeze", "1")
}

// checkHybridTree fails unless the v2 group of the same path holds the same processes. A runtime may move its
// containers in the v1 hierarchies alone, which leaves them in its own unit's v2 group. Each side is read twice, so
// that a process that starts or ends meanwhile is no difference.
func (g *Group) checkHybridTree() error {
	before, errBefore := g.processesUnder(hybridTree)
	members, err := g.Processes()
	after, errAfter := g.processesUnder(hybridTree)
	later, errLater := g.Processes()
	if err = errors.Join(errBefore, err, errAfter, errLater); err != nil {
		return err
	}
	if pid, found := missingBetween(before, members, after); found {
		return fmt.Errorf("cgroup %s has no v1 freezer, and in the v2 tree it holds process %d, which is not its own", g.path, pid)
	}
	if pid, found := missingBetween(members, after, later); found {
		return fmt.Errorf("cgroup %s has no v1 freezer, and in the v2 tree it lacks its process %d", g.path, pid)
	}
	return nil
}

// missingBetween returns a process that is in the first and the last of three sorted lists, and not in the second.
func missingBetween(first, second, last []int) (pid int, found bool) {
	for _, pid := range first {
		_, between := slices.BinarySearch(second, pid)
		if _, stayed := slices.BinarySearch(last, pid); stayed && !between {
			return pid, true
		}
	}
	return 0, false
}

// Thaw undoes Freeze. A group that has been removed needs no thaw.
func (g *Group) Thaw() error {
	// The freeze may be that of another Group, which was opened before a runtime had made the v1 freezer's.
	frozen, err := g.frozenInHybridTree()
	if frozen {
		err = g.write(hybridTree, "cgroup.freeze", "0")
	}
	if Gone(err) {
		err = nil
	}
	return errors.Join(err, g.thaw("."))
}

func (g *Group) thaw(directory string) error {
	err := g.write(freezer, path.Join(directory, g.pick("freezer.state", "cgroup.freeze")), g.pick("THAWED", "0"))
	if Gone(err) {
		return nil
	}
	return err
}

// Frozen reports whether this very group, not an ancestor, has been told to freeze.
func (g *Group) Frozen() (bool, error) {
	if frozen, err := g.frozenInHybridTree(); frozen || g.roots[freezer] == nil && g.roots[hybridTree] != nil {
		return frozen, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	frozen, err := g.number(freezer, g.pick("freezer.self_freezing", "cgroup.freeze"))
	return frozen == 1, err
}

func (g *Group) frozenInHybridTree() (bool, error) {
	if g.roots[hybridTree] == nil {
		return false, nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	frozen, err := g.number(hybridTree, "cgroup.freeze")
	return frozen == 1, err
}

// thawSubtree lets killed tasks die, which they do not while the v1 freezer holds them.
func (g *Group) thawSubtree() error {
	if g.unified() || g.roots[freezer] == nil {
		return nil
	}
	directories, err := subtree(g.roots[freezer])
	for _, directory := range directories {
		err = errors.Join(err, g.thaw(directory))
	}
	return err
}
