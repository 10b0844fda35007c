package cgroups

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// subtree lists a group and its descendants, parents first. A group that has been
// removed has none.
func subtree(root *os.Root) ([]string, error) { return appendSubtree(nil, root, ".") }

func appendSubtree(directories []string, root *os.Root, name string) ([]string, error) {
	children, err := childrenOf(root, name)
	if Gone(err) {
		return directories, nil
	}
	directories = append(directories, name)
	for _, child := range children {
		if child = path.Join(name, child); isLeaf(root, child) {
			directories = append(directories, child)
		} else if directories, err = appendSubtree(directories, root, child); err != nil {
			break
		}
	}
	return directories, err
}

// isLeaf saves listing a leaf: each child adds a link to the two that a directory has.
// It can be true of a held group that has been removed.
func isLeaf(root *os.Root, name string) bool {
	info, err := root.Stat(name)
	return err == nil && info.Sys().(*syscall.Stat_t).Nlink == 2
}

func childrenOf(root *os.Root, name string) (children []string, err error) {
	opened, err := root.Open(name)
	if err != nil {
		return nil, err
	}
	// A directory that came from a Root is listed with a stat of each of its dozens of files.
	fd, err := unix.FcntlInt(opened.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	_ = opened.Close()
	if err != nil {
		return nil, &fs.PathError{Op: "dup", Path: opened.Name(), Err: err}
	}
	directory := os.NewFile(uintptr(fd), opened.Name())
	defer func() { _ = directory.Close() }()
	entries, err := directory.ReadDir(-1)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if entry.IsDir() {
			children = append(children, entry.Name())
		}
	}
	slices.Sort(children)
	return children, nil
}
