package agent

import (
	"context"
	"slices"
	"time"

	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/stats"
)

// addHostWarnings may wait for a hung filesystem, so it follows apply.
func (a *agent) addHostWarnings(ctx context.Context, settings *config.Settings) {
	warnings := settings.HostWarningsBy(func(path string) (bytes, inodes int64, err error) {
		if path == settings.RootDir {
			path = "nodefs"
		}
		filesystem, err := a.awaitFilesystem(ctx, path)
		return filesystem.Bytes.Capacity, filesystem.Inodes.Capacity, err
	})
	if ctx.Err() != nil {
		return
	}
	for _, warning := range warnings {
		a.Log.Warn("check the settings", "warning", warning)
	}
	next := *a.current.Load()
	next.warnings = slices.Concat(next.warnings, warnings)
	a.current.Store(&next)
}

// awaitFilesystem waits until the provider has read a filesystem, given by its path or name, or
// says that it cannot.
func (a *agent) awaitFilesystem(ctx context.Context, path string) (stats.Filesystem, error) {
	for {
		sources := a.provider.Sources()
		for _, filesystem := range a.provider.Summary().Filesystems {
			if answered, err := answer(filesystem, sources); answered && (filesystem.Path == path || filesystem.Name == path) {
				return filesystem, err
			}
		}
		select {
		case <-ctx.Done():
			return stats.Filesystem{}, ctx.Err()
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// answer reports whether a filesystem has been read or has failed, and how.
func answer(filesystem stats.Filesystem, sources []stats.Source) (answered bool, err error) {
	for _, source := range sources {
		if source.Name == filesystem.Name && source.Err != nil {
			return true, source.Err
		}
	}
	return filesystem.Bytes.Time != 0 || filesystem.Bytes.Absent, nil
}
