package cgroups

import (
	"errors"
	"path"
)

// Freeze asks the kernel to stop every task of the group, and does not wait.
func (g *Group) Freeze() error {
	if _, err := g.members(); err != nil {
		return err
	}
	return g.write(freezer, g.pick("freezer.state", "cgroup.freeze"), g.pick("FROZEN", "1"))
}

// Thaw undoes Freeze. A group that has been removed needs no thaw.
func (g *Group) Thaw() error { return g.thaw(".") }

func (g *Group) thaw(directory string) error {
	err := g.write(freezer, path.Join(directory, g.pick("freezer.state", "cgroup.freeze")), g.pick("THAWED", "0"))
	if Gone(err) {
		return nil
	}
	return err
}

// Frozen reports whether this very group, not an ancestor, has been told to freeze.
func (g *Group) Frozen() (bool, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	frozen, err := g.number(freezer, g.pick("freezer.self_freezing", "cgroup.freeze"))
	return frozen == 1, err
}

// thawSubtree lets killed tasks die, which on v1 frozen ones do not.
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
