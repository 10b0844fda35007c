package monitor

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/sys/wait"
	"github.com/evictd/evictd/stats"
)

// Source is the health of one thing that the agent depends on.
type Source struct {
	Name string `json:"name"`
	// Error is empty while it works.
	Error string `json:"error,omitempty"`
}

// Describe returns the sources as a report has them.
func Describe(sources []stats.Source) []Source {
	described := make([]Source, len(sources))
	for i, source := range sources {
		if described[i].Name = source.Name; source.Err != nil {
			described[i].Error = source.Err.Error()
		}
	}
	return described
}

// Ready reports whether every runtime and filesystem has answered or failed.
func (m *Monitor) Ready() bool {
	if m.config.Runtimes.Pending() {
		return false
	}
	sources := m.Sources()
	layout, _ := m.imageLayout()
	return !slices.ContainsFunc(m.Summary().Filesystems, func(f stats.Filesystem) bool {
		answered, _ := answer(f, sources)
		// A runtime that is down cannot say where its filesystems are.
		return !answered && (f.Path != "" || layout.Images != "")
	})
}

// HostWarnings checks the settings against the filesystems, and may wait for a hung one.
func (m *Monitor) HostWarnings(ctx context.Context, settings *config.Settings) []string {
	return settings.HostWarningsBy(func(path string) (bytes, inodes int64, err error) {
		if path == settings.RootDir {
			path = "nodefs"
		}
		ended := wait.Poll(ctx, 5*time.Millisecond, func() bool {
			sources := m.Sources()
			return slices.ContainsFunc(m.Summary().Filesystems, func(f stats.Filesystem) (answered bool) {
				answered, err = answer(f, sources)
				bytes, inodes = f.Bytes.Capacity, f.Inodes.Capacity
				return answered && (f.Path == path || f.Name == path)
			})
		})
		if err = cmp.Or(ended, err); err != nil {
			return 0, 0, err
		}
		return bytes, inodes, nil
	})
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
