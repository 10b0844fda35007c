// Package cgtree makes and removes the cgroups of one node, as the host sees them.
package cgtree

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Root is where cgroups are mounted, on the host and in a node.
const Root = "/sys/fs/cgroup"

// ParentEnv names a delegated cgroup v2 directory to nest nodes in. The caller's own cgroup
// will not do unless it is the root, because one with processes cannot pass on controllers.
const ParentEnv = "EVICTD_TEST_CGROUP"

// Group is a node's cgroup in one hierarchy.
type Group struct {
	// Controllers is the hierarchy's name in /proc/self/cgroup, which is empty for cgroup v2.
	Controllers string
	Dir         string
}

// Has reports whether the group is in the v1 hierarchy of the controller.
func (g Group) Has(controller string) bool {
	return slices.Contains(strings.Split(g.Controllers, ","), controller)
}

// MountName is the hierarchy's directory beneath Root on a v1 or hybrid machine.
func (g Group) MountName() string {
	if g.Controllers == "" {
		return "unified"
	}
	return strings.TrimPrefix(g.Controllers, "name=")
}

// Tree is a node's cgroup in every hierarchy.
type Tree struct {
	V2     bool
	Groups []Group
}

// Plan chooses cgroups of the given name beneath the caller's, and creates nothing.
func Plan(name string) (Tree, error) {
	var fs unix.Statfs_t
	if err := unix.Statfs(Root, &fs); err != nil {
		return Tree{}, fmt.Errorf("statfs %s: %w", Root, err)
	}
	own, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return Tree{}, err
	}
	tree := Tree{V2: fs.Type == unix.CGROUP2_SUPER_MAGIC}
	for line := range strings.Lines(string(own)) {
		_, line, _ = strings.Cut(strings.TrimSpace(line), ":")
		controllers, path, _ := strings.Cut(line, ":")
		if tree.V2 && controllers == "" {
			return planV2(filepath.Join(Root, path), name)
		}
		group := Group{Controllers: controllers}
		parent := filepath.Join(Root, group.MountName(), path)
		if unix.Access(filepath.Join(parent, "cgroup.procs"), unix.W_OK) == nil {
			group.Dir = filepath.Join(parent, name)
			tree.Groups = append(tree.Groups, group)
		}
	}
	for _, controller := range []string{"memory", "pids", "freezer"} {
		if tree.Dir(controller) == "" {
			return Tree{}, errors.New("no writable " + controller + " cgroup")
		}
	}
	return tree, nil
}

func planV2(parent, name string) (Tree, error) {
	if dir := os.Getenv(ParentEnv); dir != "" {
		parent = dir
	}
	enabled, err := os.ReadFile(filepath.Join(parent, "cgroup.subtree_control"))
	if err != nil {
		return Tree{}, err
	}
	for _, controller := range []string{"memory", "pids"} {
		if !slices.Contains(strings.Fields(string(enabled)), controller) {
			return Tree{}, fmt.Errorf("%s does not pass on the %s controller (run under test/delegate)", parent, controller)
		}
	}
	if err := unix.Access(parent, unix.W_OK); err != nil {
		return Tree{}, fmt.Errorf("write to %s: %w", parent, err)
	}
	return Tree{V2: true, Groups: []Group{{Dir: filepath.Join(parent, name)}}}, nil
}

// Dir returns the node's cgroup for the controller, or "" if there is none.
func (t Tree) Dir(controller string) string {
	for _, group := range t.Groups {
		if t.V2 || group.Has(controller) {
			return group.Dir
		}
	}
	return ""
}

// Dirs returns the node's cgroup in each hierarchy.
func (t Tree) Dirs() []string {
	dirs := make([]string, len(t.Groups))
	for i, group := range t.Groups {
		dirs[i] = group.Dir
	}
	return dirs
}

// Leaves returns the cgroups that the node's own processes live in. On v2 that is a child,
// which leaves the node's root free to enable controllers.
func (t Tree) Leaves() []string {
	if t.V2 {
		return []string{filepath.Join(t.Groups[0].Dir, "init")}
	}
	return t.Dirs()
}
