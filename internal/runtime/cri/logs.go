package cri

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/internal/sys/dirtree"
)

// removeLogs removes the log files of containers that are about to go, since containerd leaves them
// (internal/cri/server/container_remove.go). It keeps a file that another container uses: a pod that is started
// again under its old name appends to the old log. It keeps all while any live container's log is unknown.
func removeLogs(going []Container, sandboxes []Sandbox) (err error) {
	if anyLiveUninspected(sandboxes) {
		return nil
	}
	shared := map[string]bool{}
	for _, s := range sandboxes {
		for _, c := range s.Containers {
			if !slices.ContainsFunc(going, func(g Container) bool { return g.ID == c.ID }) {
				shared[c.LogPath] = true
			}
		}
	}
	for _, c := range going {
		if c.LogPath != "" && !shared[c.LogPath] {
			err = errors.Join(err, removeRegularFile(c.LogPath))
		}
	}
	return err
}

// removeRegularFile leaves anything else, and anything behind a link.
func removeRegularFile(path string) error {
	parent, _, err := dirtree.Open(filepath.Dir(path))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ELOOP) || errors.Is(err, unix.ENOTDIR) {
		return nil
	} else if err != nil {
		return err
	}
	defer func() { _ = unix.Close(parent) }()
	var stat unix.Stat_t
	if err = unix.Fstatat(parent, filepath.Base(path), &stat, unix.AT_SYMLINK_NOFOLLOW); err == nil && stat.Mode&unix.S_IFMT == unix.S_IFREG {
		err = unix.Unlinkat(parent, filepath.Base(path), 0)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("remove %q: %w", path, err)
	}
	return nil
}
