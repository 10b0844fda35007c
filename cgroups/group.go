package cgroups

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"github.com/evictd/evictd/internal/sys/kernelfile"
)

// Group is a cgroup held by its directory, so that a later group of the same name
// is never mistaken for it. It is safe for concurrent use.
type Group struct {
	hierarchy Hierarchy
	path      string
	roots     [len(controllerNames)]*os.Root

	mu     sync.Mutex
	reader kernelfile.Reader
	// open is nil unless files are kept open.
	open map[string]*os.File
	// noLimitFile saves looking, at each reading, for files that the host's root never has.
	noLimitFile [controllerCount]bool
}

// Path returns the path by which the group was opened.
func (g *Group) Path() string { return g.path }

func (g *Group) unified() bool { return g.hierarchy.mode == V2 }

// pick returns the name that something has on this group's version of cgroups.
func (g *Group) pick(v1, v2 string) string {
	if g.unified() {
		return v2
	}
	return v1
}

// ID returns a number that no other group has in this boot.
func (g *Group) ID() (uint64, error) {
	info, err := g.roots[memory].Stat(".")
	if err != nil {
		return 0, err
	}
	return info.Sys().(*syscall.Stat_t).Ino, nil
}

// KeepFilesOpen makes later readings cheaper, at a descriptor for each file read.
func (g *Group) KeepFilesOpen() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.open == nil {
		g.open = map[string]*os.File{}
	}
}

// Close releases the group's descriptors. The cgroup itself stays.
func (g *Group) Close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, file := range g.open {
		_ = file.Close()
	}
	g.open = nil
	for _, root := range g.roots {
		if root != nil {
			_ = root.Close()
		}
	}
}

// Remove deletes an empty group, with any groups beneath it.
func (g *Group) Remove() error {
	var failures []error
	for c, root := range g.distinctRoots() {
		directories, err := subtree(root)
		failures = append(failures, err)
		for _, directory := range slices.Backward(directories) {
			if err := os.Remove(filepath.Join(g.hierarchy.directory(c, g.path), directory)); !Gone(err) {
				failures = append(failures, err)
			}
		}
	}
	return errors.Join(failures...)
}

// Gone reports whether an error says that the cgroup has been removed.
func Gone(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENODEV) }

func (g *Group) distinctRoots() iter.Seq2[controller, *os.Root] {
	return func(yield func(controller, *os.Root) bool) {
		for c := range controllerCount {
			if g.roots[c] != nil && (c == memory || !g.unified()) && !yield(c, g.roots[c]) {
				return
			}
		}
	}
}

func (g *Group) openFile(c controller, name string, flags int) (*os.File, error) {
	if g.roots[c] == nil {
		return nil, fmt.Errorf("cgroup %s has no %s controller: %w", g.path, controllerNames[c], fs.ErrNotExist)
	}
	file, err := g.roots[c].OpenFile(name, flags, 0)
	if err != nil {
		return nil, fmt.Errorf("cgroup %s: %w", g.path, err)
	}
	return file, nil
}

// withFile lends out a file for reading. The caller holds g.mu.
func withFile[T any](g *Group, c controller, name string, read func(*kernelfile.Reader, *os.File) (T, error)) (T, error) {
	file := g.open[name]
	if file == nil {
		var err error
		if file, err = g.openFile(c, name, os.O_RDONLY); err != nil {
			var none T
			return none, err
		}
		if g.open == nil {
			defer func() { _ = file.Close() }()
		} else {
			g.open[name] = file
		}
	}
	return read(&g.reader, file)
}

func (g *Group) text(name string) ([]byte, error) {
	return withFile(g, memory, name, (*kernelfile.Reader).Read)
}

func (g *Group) number(c controller, name string) (int64, error) {
	return withFile(g, c, name, (*kernelfile.Reader).Number)
}

func (g *Group) write(c controller, name, value string) error {
	file, err := g.openFile(c, name, os.O_WRONLY)
	if err != nil {
		return err
	}
	_, err = file.WriteString(value)
	return errors.Join(err, file.Close())
}

// Add moves a process into the group.
func (g *Group) Add(pid int) error {
	for c := range g.distinctRoots() {
		if err := g.write(c, "cgroup.procs", strconv.Itoa(pid)); err != nil {
			return err
		}
	}
	return nil
}
