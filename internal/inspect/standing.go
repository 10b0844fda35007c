package inspect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/evictd/evictd/internal/monitor/features"
	"github.com/evictd/evictd/internal/report"
)

// Standing returns what the agent tells a cluster of itself, or false while it is starting. It measures nothing.
func (n *Inspector) Standing() (report.Status, bool) {
	settings, health := n.Settings(), n.Health()
	if !health.Ready && health.Misplaced == "" {
		return report.Status{}, false
	}
	status := report.Status{
		AgentVersion: n.Version, NotReady: health.Misplaced, DryRun: settings.DryRun, DaemonSet: settings.DaemonSet,
		AutoscalerTaints: settings.AutoscalerTaints, MemoryTaintEffect: settings.MemoryTaintEffect, Thresholds: []report.Threshold{},
	}
	if !health.Turning {
		status.NotReady = "its loop has stalled"
	}
	for _, t := range settings.Thresholds {
		status.Thresholds = append(status.Thresholds, report.Threshold{Signal: t.Signal, Kind: t.Kind, Value: t.Value, Kubelet: t.Backstop})
	}
	status.Warnings = slices.Concat(n.SettingsWarnings(), features.Warnings(n.Probe.Gaps()))
	if err := n.ReloadErr(); err != nil {
		status.Warnings = append(status.Warnings, "the last reload was refused, so the old settings are in effect: "+err.Error())
	}
	for _, source := range health.Sources {
		// A runtime's failure is that of the API server, which could hear of it only once it was over.
		if source.Error != "" && !strings.HasPrefix(source.Name, "runtime/") {
			status.Warnings = append(status.Warnings, fmt.Sprintf("%s does not work: %s", source.Name, source.Error))
		}
	}
	for _, instance := range n.Controller.Runtimes.All {
		status.Warnings = append(status.Warnings, instance.Warnings()...)
	}
	status.Warnings = slices.DeleteFunc(status.Warnings, func(w string) bool { return health.Misplaced != "" && strings.HasSuffix(w, health.Misplaced) })
	return status, true
}
