package agent

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/controller"
	"github.com/evictd/evictd/internal/sys/wait"
)

// readyTimeout is how long a runtime or a disk that does not answer can hold up the line.
const readyTimeout = 15 * time.Second

// logWatch says once, when the runtimes have listed their pods, what the agent acts on and what is at stake.
func logWatch(ctx context.Context, loop *controller.Controller, log *slog.Logger) {
	waiting, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	_ = wait.Poll(waiting, 20*time.Millisecond, func() bool { return loop.Snapshot().Ready })
	if ctx.Err() != nil {
		return
	}
	var thresholds []string
	for _, status := range loop.Snapshot().Decision.Thresholds {
		thresholds = append(thresholds, config.DescribeThreshold(status))
	}
	pods, evictable := loop.Pods.List(), 0
	for _, entry := range pods {
		if entry.Pod.Evictable() {
			evictable++
		}
	}
	fields := []any{"thresholds", strings.Join(thresholds, ", "), "pods", len(pods), "evictable", evictable}
	var unanswered []string
	for _, instance := range loop.Runtimes.All {
		if status := instance.Status(); status.Pending || status.Stale {
			unanswered = append(unanswered, instance.Label)
		}
	}
	if unanswered != nil {
		fields = append(fields, "notCounted", unanswered)
	}
	log.Info("watching", fields...)
}
