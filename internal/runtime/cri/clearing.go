package cri

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/evictd/evictd/internal/sleep"
)

const (
	clearingPatience = time.Minute
	clearingLook     = 50 * time.Millisecond
)

// AwaitCleared waits until the paths are gone. containerd deletes a container's layer only
// at its next collection, which may be seconds after the removal has been answered.
func AwaitCleared(ctx context.Context, paths []string) error {
	ctx, cancel := context.WithTimeout(ctx, clearingPatience)
	defer cancel()
	for {
		if paths = slices.DeleteFunc(paths, cleared); len(paths) == 0 {
			return nil
		}
		if sleep.For(ctx, clearingLook); ctx.Err() != nil {
			return fmt.Errorf("%s has not yet been removed", paths[0])
		}
	}
}

func cleared(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}
