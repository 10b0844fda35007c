package agent

import (
	"context"
	"log/slog"

	"github.com/evictd/evictd/internal/monitor/features"
)

// logGaps names each feature of the kernel that the agent cannot use.
func logGaps(ctx context.Context, probe *features.Probe, log *slog.Logger) {
	gaps := probe.Wait()
	if ctx.Err() != nil {
		return // The probe was cut short.
	}
	for _, gap := range gaps {
		level := slog.LevelInfo
		if gap.Needed {
			level = slog.LevelWarn
		}
		log.Log(ctx, level, "cannot use a feature of the kernel", "feature", gap.Feature, "why", gap.Why, "without", gap.Lost)
	}
}
