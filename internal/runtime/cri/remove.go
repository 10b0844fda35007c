package cri

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	criapi "k8s.io/cri-api/pkg/apis/runtime/v1"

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
				err = errors.Join(err, c.removeContainer(ctx, member.ID))
			}
		}
	}
	return err
}

func (c *Client) removeContainer(ctx context.Context, id string) error {
	if _, err := c.runtime.RemoveContainer(ctx, &criapi.RemoveContainerRequest{ContainerId: id}); unlessGone(err) != nil {
		return fmt.Errorf("remove container %.12s: %w", id, err)
	}
	return nil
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
