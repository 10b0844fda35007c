package inspect

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
	"k8s.io/kubelet/pkg/apis/stats/v1alpha1"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/controller"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/monitor/features"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/stats"
)

const (
	// A report measures the pods unless that was done within reportAge, and waits
	// up to reportTimeout for the figures.
	reportAge     = 100 * time.Millisecond
	reportTimeout = time.Second
	// summaryDiskAge keeps scrapers, however many, from having the pods walked without pause.
	summaryDiskAge = 10 * time.Second
	// oldestSummaryDisk is how old sizes may be for a summary not to wait for new ones.
	oldestSummaryDisk = 5 * time.Minute
)

// measured returns the node and its pods as they are now, but for sizes younger than diskAge.
func (n *Inspector) measured(ctx context.Context, diskAge time.Duration) (stats.Summary, []runtime.Entry) {
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	n.Controller.Monitor.Fresh(ctx, eviction.MemoryAvailable)
	n.Controller.Monitor.Await(ctx, reportAge, diskAge)
	return n.Controller.Monitor.Summary(), n.Controller.Pods.List()
}

// Summary returns the node in the form of the kubelet's Summary API. As the kubelet does, it gives
// the sizes that were taken earlier, with their times. They are taken again when the context ends.
func (n *Inspector) Summary(ctx context.Context) v1alpha1.Summary {
	context.AfterFunc(ctx, func() { n.Controller.Monitor.MeasureDisk("", summaryDiskAge) })
	summary, pods := n.measured(ctx, oldestSummaryDisk)
	return KubeletSummary(n.NodeName, &summary, pods)
}

// Status returns the node's signals, conditions and pods.
func (n *Inspector) Status(ctx context.Context, query StatusQuery) Status {
	var summary stats.Summary
	var pods []runtime.Entry
	var line *Line
	if query.Line == "" {
		summary, pods = n.measured(ctx, reportAge)
	} else {
		summary, pods, query.Line = n.measuredLive(ctx, query.Line)
		line = &Line{Signal: query.Line, Ranking: n.lineup(query.Line, &summary, runtime.PodsOf(pods))}
	}
	status := n.describe(&summary, pods)
	status.Machine, status.Causes = MachineOf(&summary), n.causes(status.Folded(), &summary, runtime.PodsOf(pods))
	status.Line, status.Unowned = line, n.unowned(ctx, query, status.Folded(), &summary, pods)
	return status
}

func (n *Inspector) describe(summary *stats.Summary, pods []runtime.Entry) Status {
	v, settings := n.Controller.Snapshot(), n.Settings()
	status := Status{
		Node: n.NodeName, Version: n.Version, Cgroups: string(n.CgroupMode), DryRun: settings.DryRun,
		Drained: n.Controller.Admitter.Cordon.Order(), Pods: []Pod{}, Sources: n.Health().Sources, OOMKills: n.Controller.Monitor.OOMKills(), Warnings: append([]string{}, n.SettingsWarnings()...),
	}
	status.Missing = n.Probe.Gaps()
	status.Warnings = append(status.Warnings, features.Warnings(status.Missing)...)
	waiting, paused := n.Controller.Admitter.Queue.Report()
	status.Quotas, status.Queue = n.Controller.Admitter.Quotas(), waiting
	for _, instance := range n.Controller.Runtimes.All {
		status.Warnings = append(status.Warnings, instance.Warnings()...)
	}
	status.Warnings = append(append(status.Warnings, n.Controller.Evictor.Warnings()...), n.Controller.Reclaimer.Warnings()...)
	status.Warnings = append(status.Warnings, n.Controller.Monitor.Writers.Warnings()...)
	for _, excess := range v.Decision.OverLimit {
		status.Warnings = append(status.Warnings, fmt.Sprintf("%s may not be evicted, but: %s", excess.Pod, strings.TrimSpace(excess.Message)))
	}
	if err := n.ReloadErr(); err != nil {
		status.Warnings = append(status.Warnings, "the last reload was refused, so the old settings are in effect: "+err.Error())
	}
	for _, condition := range v.Decision.Conditions {
		status.Conditions = append(status.Conditions, conditionStatus(condition, v, settings.Policy))
	}
	status.Signals = signalsOf(summary, v)
	evicting := v.State.Evicting()
	for _, entry := range pods {
		usage := summary.Pods[entry.Pod.UID]
		bytes, inodes := usage.Disk.Total()
		status.Pods = append(status.Pods, Pod{
			Pod: entry.Pod, Started: entry.Started, PausedSince: paused[entry.Pod.UID], Evicting: slices.Contains(evicting, entry.Pod.UID),
			Memory: amount(usage.Memory), Tasks: amount(usage.Tasks), Storage: amount(bytes), Inodes: amount(inodes), StorageError: usage.Disk.Error,
		})
	}
	return status
}

func wall(at stats.Instant) time.Time { return at.Wall().UTC().Round(time.Millisecond) }

func amount(usage stats.Usage) *int64 {
	if !usage.Measured() {
		return nil
	}
	return &usage.Amount
}

func conditionStatus(condition eviction.Condition, v *controller.Snapshot, policy eviction.Policy) Condition {
	status := Condition{Type: condition.Type, Status: condition.Status, Since: wall(condition.Since)}
	met := func(t eviction.ThresholdStatus) bool {
		return t.Met && t.Threshold.Signal.Condition() == condition.Type
	}
	if condition.Status == eviction.True && !slices.ContainsFunc(v.Decision.Thresholds, met) {
		status.ClearsAt = new(wall(v.State.ClearsAt(policy, condition.Type)))
	}
	return status
}

func signalsOf(summary *stats.Summary, v *controller.Snapshot) (signals []Signal) {
	for _, signal := range eviction.Signals(summary) {
		signals = append(signals, signalStatus(signal, summary, v.Decision.Thresholds))
	}
	return signals
}

func signalStatus(signal eviction.Signal, summary *stats.Summary, thresholds []eviction.ThresholdStatus) Signal {
	status := Signal{Signal: signal, Thresholds: []Threshold{}}
	reading := signal.Reading(summary, stats.Now())
	if reading.Time != 0 {
		status.Available, status.Capacity = &reading.Available, &reading.Capacity
	}
	if reading.Decline.Known {
		status.Decline = new(signal.Decline(reading))
	}
	if filesystem, ok := summary.Filesystem(signal.Filesystem()); ok && filesystem.Mount != "" {
		status.Mount, status.Device = filesystem.Mount, fmt.Sprintf("%d:%d", unix.Major(filesystem.Device), unix.Minor(filesystem.Device))
	}
	for _, t := range thresholds {
		if t.Threshold.Signal != signal {
			continue
		}
		threshold := Threshold{
			Kind: t.Threshold.Kind(), Setting: config.FormatValue(t.Threshold.Value), Met: t.Met, Tripped: t.Tripped, Reason: journal.Abridge(t.Reason),
			Signal: signal, MinimumReclaim: t.Threshold.MinimumReclaim.Of(reading.Capacity),
		}
		if t.Known {
			threshold.Value = &t.Value
		}
		if left, ok := t.Forecast(reading); ok {
			threshold.ForecastSeconds = new(left.Round(time.Millisecond).Seconds())
		}
		if t.Met {
			threshold.MetSince = new(wall(t.MetSince))
		}
		if t.Met && !t.Tripped {
			threshold.TripsAt = new(wall(t.MetSince.Add(t.Threshold.Grace)))
		}
		status.Thresholds = append(status.Thresholds, threshold)
	}
	return status
}
