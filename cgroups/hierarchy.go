// Package cgroups reads, freezes and kills control groups, on cgroup v1 and v2.
package cgroups

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// DefaultMount is where the kernel's cgroups are mounted.
const DefaultMount = "/sys/fs/cgroup"

// Mode is the layout of a host's cgroups.
type Mode string

// The layouts. Hybrid has its controllers on v1, beside a v2 tree that has none.
const (
	V1     Mode = "v1"
	Hybrid Mode = "hybrid"
	V2     Mode = "v2"
)

var errNoCgroups = errors.New("this host has no usable cgroups")

type controller int

const (
	memory controller = iota
	pids
	freezer
	controllerCount
	// hybridTree is the v2 tree of a hybrid host. Its groups are only frozen: never made, joined or removed.
	hybridTree = controllerCount
)

var controllerNames = [...]string{"memory", "pids", "freezer", hybridTree: "unified"}

// Hierarchy is the cgroups under one mount point.
type Hierarchy struct {
	mount string
	mode  Mode
	// chargesHugePages is as it was when the layout was detected.
	chargesHugePages bool
}

// Detect finds the layout at a mount point.
func Detect(mount string) (Hierarchy, error) {
	for _, layout := range []struct {
		mode   Mode
		marker string
	}{{V2, "cgroup.controllers"}, {Hybrid, "unified/cgroup.controllers"}, {V1, "memory/cgroup.procs"}} {
		if _, err := os.Stat(filepath.Join(mount, layout.marker)); err == nil {
			return Hierarchy{mount, layout.mode, layout.mode == V2 && chargesHugePages()}, nil
		}
	}
	return Hierarchy{}, fmt.Errorf("no cgroup v2 tree and no v1 memory controller under %s", mount)
}

// Mode returns the layout.
func (h Hierarchy) Mode() Mode { return h.mode }

// directory is where a group's files for the controller are.
func (h Hierarchy) directory(c controller, group string) string {
	if h.mode == V2 {
		return filepath.Join(h.mount, path.Clean("/"+group))
	}
	return filepath.Join(h.mount, controllerNames[c], path.Clean("/"+group))
}

// Open holds the group at a path such as "/system.slice/a.service". On v1 it must
// exist under the memory controller; the others are used where they have it.
func (h Hierarchy) Open(group string) (*Group, error) {
	if h.mode == "" {
		return nil, errNoCgroups
	}
	g := &Group{hierarchy: h, path: path.Clean("/" + group)}
	for c := range controller(len(g.roots)) {
		if c == hybridTree && h.mode != Hybrid {
			continue
		}
		if h.mode == V2 && c != memory {
			g.roots[c] = g.roots[memory]
			continue
		}
		root, err := os.OpenRoot(h.directory(c, group))
		if err != nil && (c == memory || !errors.Is(err, fs.ErrNotExist)) {
			g.Close()
			return nil, err
		}
		g.roots[c] = root
	}
	return g, nil
}

// Create makes a group beneath an existing parent, if need be, and opens it. On v2
// that enables the memory and pids controllers in the parent, which the kernel
// refuses while the parent has processes of its own.
func (h Hierarchy) Create(group string) (*Group, error) {
	if h.mode == V2 {
		if err := enableControllers(h.directory(memory, path.Dir(group))); err != nil {
			return nil, err
		}
	}
	for c := range controllerCount {
		if _, err := os.Stat(h.directory(c, "/")); err != nil || h.mode == "" {
			continue
		}
		// On v1 the parent may be known to only some of the controllers.
		if err := os.MkdirAll(h.directory(c, group), 0o755); err != nil {
			return nil, err
		}
	}
	return h.Open(group)
}

func enableControllers(directory string) error {
	offered, err := os.ReadFile(filepath.Join(directory, "cgroup.controllers"))
	if err != nil {
		return err
	}
	for _, name := range controllerNames[:freezer] {
		if !slices.Contains(strings.Fields(string(offered)), name) {
			continue
		}
		if err := os.WriteFile(filepath.Join(directory, "cgroup.subtree_control"), []byte("+"+name), 0); err != nil {
			return fmt.Errorf("enable the %s controller: %w", name, err)
		}
	}
	return nil
}

// CanCreate says why this process could not make groups beneath the given one,
// which need not exist yet.
func (h Hierarchy) CanCreate(group string) error {
	if h.mode == "" {
		return errNoCgroups
	}
	directory := h.directory(memory, group)
	err := unix.Access(directory, unix.W_OK)
	if errors.Is(err, fs.ErrNotExist) {
		directory = filepath.Dir(directory)
		err = unix.Access(directory, unix.W_OK)
	}
	if err != nil {
		return &fs.PathError{Op: "write to", Path: directory, Err: err}
	}
	return nil
}

// Children returns the paths of the groups directly beneath one.
func (h Hierarchy) Children(group string) (children []string) {
	entries, _ := os.ReadDir(h.directory(memory, group)) // A group that has gone has none.
	for _, entry := range entries {
		if entry.IsDir() {
			children = append(children, path.Join(group, entry.Name()))
		}
	}
	return children
}

// Glob returns the paths of the groups that match a [path.Match] pattern.
func (h Hierarchy) Glob(pattern string) []string {
	matches, _ := filepath.Glob(filepath.Join(h.directory(memory, pattern), "cgroup.procs")) // A bad pattern matches none.
	for i, match := range matches {
		matches[i] = path.Clean("/" + strings.TrimPrefix(filepath.Dir(match), h.directory(memory, "/")))
	}
	return matches
}
