package docker

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/moby/moby/client"

	"github.com/evictd/evictd/internal/gc"
)

// buildCache leaves out the entries that an image shares, whose removal frees nothing.
func (d *Daemon) buildCache(ctx context.Context) (entries []gc.Image, err error) {
	usage, err := d.api.DiskUsage(ctx, client.DiskUsageOptions{BuildCache: true, Verbose: true})
	if err != nil {
		return nil, fmt.Errorf("list the build cache: %w", err)
	}
	for _, record := range usage.BuildCache.Items {
		if record.Shared {
			continue
		}
		entry := gc.Image{ID: record.ID, Bytes: record.Size, Pulled: record.CreatedAt, InUse: record.InUse, BuildCache: true}
		if record.LastUsedAt != nil {
			entry.Used = *record.LastUsedAt
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

func (d *Daemon) pruneCache(ctx context.Context, id string) error {
	// dockerd matches the ID as a regular expression (daemon/internal/builder-next/builder.go), so an odd one
	// could match every entry.
	if id == "" || strings.Trim(id, "0123456789abcdefghijklmnopqrstuvwxyz") != "" {
		return fmt.Errorf("%.80q is not the ID of a build cache entry", id)
	}
	result, err := d.api.BuildCachePrune(ctx, client.BuildCachePruneOptions{All: true, Filters: client.Filters{}.Add("id", id)})
	if err != nil {
		return fmt.Errorf("prune build cache entry %s: %w", id, err)
	}
	if !slices.Contains(result.Report.CachesDeleted, id) {
		return fmt.Errorf("build cache entry %s was not pruned: another may be built on it", id)
	}
	return nil
}
