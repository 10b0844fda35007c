package cri

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
	criapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/evictd/evictd/internal/sys/dirtree"
	"github.com/evictd/evictd/internal/sys/wait"
)

const (
	clearedTimeout  = time.Minute
	clearedInterval = 50 * time.Millisecond
)

// RemoveDeadContainers removes those of a kubelet's pod that do not run, and leaves their logs.
func (c *Client) RemoveDeadContainers(ctx context.Context, uid string) error {
	byUID, err := c.KubeletSandboxes(ctx)
	for _, sandbox := range byUID[uid] {
		for _, member := range sandbox.Containers {
			if member.Exited || member.unstarted {
				err = errors.Join(err, c.removeContainer(ctx, member))
			}
		}
	}
	return err
}

// AwaitNoContainers waits until a kubelet's pod has none, dead or alive.
func (c *Client) AwaitNoContainers(ctx context.Context, uid string) error {
	ctx, cancel := context.WithTimeout(ctx, clearedTimeout)
	defer cancel()
	request := &criapi.ListContainersRequest{Filter: &criapi.ContainerFilter{LabelSelector: map[string]string{"io.kubernetes.pod.uid": uid}}}
	if wait.Poll(ctx, clearedInterval, func() bool {
		reply, err := c.runtime.ListContainers(ctx, request)
		return err == nil && len(reply.GetContainers()) == 0
	}) != nil {
		return errors.New("its containers have not yet been removed")
	}
	return nil
}

func (c *Client) removeContainer(ctx context.Context, member Container) error {
	_, err := c.runtime.RemoveContainer(ctx, &criapi.RemoveContainerRequest{ContainerId: member.ID})
	return unlessGone(err, "remove container "+member.Name)
}

// AwaitCleared waits until the paths are gone. containerd deletes a container's layer at its next collection
// (plugins/gc/scheduler.go), which may be seconds after it has answered the removal.
func AwaitCleared(ctx context.Context, paths []string) error {
	ctx, cancel := context.WithTimeout(ctx, clearedTimeout)
	defer cancel()
	gone := func(path string) bool {
		_, err := os.Lstat(path)
		return errors.Is(err, fs.ErrNotExist)
	}
	if wait.Poll(ctx, clearedInterval, func() bool { paths = slices.DeleteFunc(paths, gone); return len(paths) == 0 }) != nil {
		return fmt.Errorf("%s has not yet been removed", paths[0])
	}
	return nil
}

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

func (c *Client) removeSandbox(ctx context.Context, id string) error {
	_, err := c.runtime.RemovePodSandbox(ctx, &criapi.RemovePodSandboxRequest{PodSandboxId: id})
	return unlessGone(err, "remove the sandbox")
}
