package cgtree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

// Limits bound a whole node. Memory and Swap are in bytes.
type Limits struct {
	Memory, Swap, PIDs int64
}

// Create makes the cgroups and sets their limits.
func (t Tree) Create(limits Limits) error {
	for _, dir := range append(t.Dirs(), t.Leaves()...) {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
	}
	memoryFile, swapFile, swap := "memory.max", "memory.swap.max", limits.Swap
	if !t.V2 {
		memoryFile, swapFile, swap = "memory.limit_in_bytes", "memory.memsw.limit_in_bytes", limits.Memory+limits.Swap
	}
	if err := write(t.Dir("memory"), memoryFile, strconv.FormatInt(limits.Memory, 10)); err != nil {
		return err
	}
	// The file is absent where the kernel does not account for swap.
	if err := write(t.Dir("memory"), swapFile, strconv.FormatInt(swap, 10)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := write(t.Dir("pids"), "pids.max", strconv.FormatInt(limits.PIDs, 10)); err != nil {
		return err
	}
	return t.inheritCPUs()
}

// A v1 cpuset starts with no processors, and takes no process until it has some.
func (t Tree) inheritCPUs() error {
	dir := t.Dir("cpuset")
	if t.V2 || dir == "" {
		return nil
	}
	for _, file := range []string{"cpuset.cpus", "cpuset.mems"} {
		value, err := os.ReadFile(filepath.Join(filepath.Dir(dir), file))
		if err != nil {
			return err
		}
		if err := write(dir, file, string(value)); err != nil {
			return err
		}
	}
	return nil
}

// Thaw lets killed processes die, which on v1 they cannot while frozen.
func (t Tree) Thaw() {
	if t.V2 {
		return
	}
	for _, dir := range Subtree(t.Dir("freezer")) {
		_ = write(dir, "freezer.state", "THAWED") // The cgroup may have just gone.
	}
}

// Remove removes the cgroups with all their descendants. It fails while any has a process.
func (t Tree) Remove() error {
	var errs []error
	for _, group := range t.Groups {
		for _, dir := range slices.Backward(Subtree(group.Dir)) {
			if err := os.Remove(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
				errs = append(errs, err)
			}
		}
	}
	return errors.Join(errs...)
}

// Subtree lists a cgroup and its descendants, parents first, passing over any that vanish.
func Subtree(root string) []string {
	entries, err := os.ReadDir(root)
	if err != nil {
		return nil
	}
	dirs := []string{root}
	for _, entry := range entries {
		if entry.IsDir() {
			dirs = append(dirs, Subtree(filepath.Join(root, entry.Name()))...)
		}
	}
	return dirs
}

func write(dir, file, value string) error {
	f, err := os.OpenFile(filepath.Join(dir, file), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = f.WriteString(value)
	return errors.Join(err, f.Close())
}
