package agent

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
	"github.com/evictd/evictd/internal/inspect"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/metrics"
	"github.com/evictd/evictd/internal/monitor"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/stats"
)

const (
	// stalledAfter is how long the loop may go without a Step. It makes one in three at least.
	stalledAfter = 10 * time.Second
	// A report measures the pods unless that was done within reportAge, and waits
	// up to reportPatience for the figures.
	reportAge      = 100 * time.Millisecond
	reportPatience = time.Second
	// summaryDiskAge keeps scrapers, however many, from having the pods walked without pause.
	summaryDiskAge = 10 * time.Second
)

func (v *view) turning() bool { return stats.Now().Sub(v.at) < stalledAfter }

func (a *agent) sources() []stats.Source {
	sources := append(a.provider.Sources(), a.ledger.sources()...)
	sources = append(sources, stats.Source{Name: "stateDir", Err: a.dirs.check()}, stats.Source{Name: "drain", Err: a.drain.check()})
	if a.local != nil {
		sources = append(sources, stats.Source{Name: "runtime/local", Err: a.local.Check()})
	}
	if a.systemd != nil {
		sources = append(sources, stats.Source{Name: "runtime/systemd", Err: a.systemd.Check()})
	}
	for _, f := range a.followers {
		sources = append(sources, stats.Source{Name: "runtime/" + f.name, Err: f.Check()})
	}
	return sources
}

func (a *agent) health() inspect.Health {
	v := a.view.Load()
	health := inspect.Health{Turning: v.turning(), Ready: v.ready}
	for _, source := range a.sources() {
		reported := monitor.Source{Name: source.Name}
		if source.Err != nil {
			reported.Error = source.Err.Error()
		}
		health.Sources = append(health.Sources, reported)
	}
	return health
}

func (a *agent) snapshot() metrics.Snapshot {
	v, current := a.view.Load(), a.current.Load()
	return metrics.Snapshot{
		Summary: a.provider.Summary(), Now: stats.Now(), Decision: v.decision, Idle: v.idle, Sources: a.sources(),
		Pods: len(a.roster.List()), DryRun: current.policy.DryRun, Drained: a.drain.closed(), ReloadFailed: current.reloadErr != nil,
		OOMKills: a.oom.Total(), DiskWalks: a.provider.Walks(), DroppedLogLines: a.Log.Dropped(),
	}
}

// History implements [api.Reporter].
func (a *agent) History() []journal.Record { return a.ledger.records() }

// measured returns the node and its pods as they are now, but for sizes younger than diskAge.
func (a *agent) measured(ctx context.Context, diskAge time.Duration) (stats.Summary, []runtime.Entry) {
	ctx, cancel := context.WithTimeout(ctx, reportPatience)
	defer cancel()
	a.readAfresh(ctx, eviction.MemoryAvailable)
	a.provider.Await(ctx, reportAge, diskAge)
	return a.provider.Summary(), a.roster.List()
}

// Summary implements [api.Reporter].
func (a *agent) Summary(ctx context.Context) v1alpha1.Summary {
	summary, pods := a.measured(ctx, summaryDiskAge)
	return inspect.KubeletSummary(a.Settings.NodeName, &summary, pods)
}

// Status implements [api.Reporter].
func (a *agent) Status(ctx context.Context, query inspect.StatusQuery) inspect.Status {
	var summary stats.Summary
	var pods []runtime.Entry
	var line *inspect.Line
	if query.Line == "" {
		summary, pods = a.measured(ctx, reportAge)
	} else {
		summary, pods, query.Line = a.measuredLive(ctx, query.Line)
		line = &inspect.Line{Signal: query.Line, Ranking: a.lineup(query.Line, &summary, podsOf(pods))}
	}
	status := a.describe(&summary, pods)
	status.Line, status.Unowned = line, a.unowned(ctx, query, status.Folded(), &summary, pods)
	return status
}

func (a *agent) describe(summary *stats.Summary, pods []runtime.Entry) inspect.Status {
	v, current := a.view.Load(), a.current.Load()
	status := inspect.Status{
		Node: a.Settings.NodeName, Version: a.Version, Cgroups: string(a.hierarchy.Mode()), DryRun: current.policy.DryRun,
		Drained: a.drain.order.Load(), Pods: []inspect.Pod{}, Sources: a.health().Sources, OOMKills: a.oom.Total(), Warnings: append([]string{}, current.warnings...),
	}
	status.Quotas = a.book.Standings(a.rules())
	for _, f := range a.followers {
		status.Warnings = append(status.Warnings, f.Warnings()...)
	}
	status.Warnings = append(status.Warnings, a.collectionWarnings()...)
	for _, excess := range v.decision.OverLimit {
		status.Warnings = append(status.Warnings, fmt.Sprintf("%s may not be evicted, but: %s", excess.Pod, strings.TrimSpace(excess.Message)))
	}
	if current.reloadErr != nil {
		status.Warnings = append(status.Warnings, "the last reload was refused, so the old settings are in effect: "+current.reloadErr.Error())
	}
	for _, condition := range v.decision.Conditions {
		status.Conditions = append(status.Conditions, conditionStatus(condition, v, current.policy.TransitionPeriod))
	}
	status.Signals = signalsOf(summary, v)
	for _, entry := range pods {
		usage := summary.Pods[entry.Pod.UID]
		bytes, inodes := usage.Disk.Total()
		status.Pods = append(status.Pods, inspect.Pod{
			Pod: entry.Pod, Started: entry.Started, Evicting: slices.Contains(v.evicting, entry.Pod.UID),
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

func conditionStatus(condition eviction.Condition, v *view, transition time.Duration) inspect.Condition {
	status := inspect.Condition{Type: condition.Type, Status: condition.Status, Since: wall(condition.Since)}
	met := func(t eviction.ThresholdStatus) bool {
		return t.Met && t.Threshold.Signal.Condition() == condition.Type
	}
	if condition.Status == eviction.True && !slices.ContainsFunc(v.decision.Thresholds, met) {
		status.ClearsAt = new(wall(v.state.LastMet(condition.Type).Add(transition)))
	}
	return status
}

func signalsOf(summary *stats.Summary, v *view) (signals []inspect.Signal) {
	for _, signal := range eviction.Signals(summary) {
		signals = append(signals, signalStatus(signal, summary, v.decision.Thresholds))
	}
	return signals
}

func signalStatus(signal eviction.Signal, summary *stats.Summary, thresholds []eviction.ThresholdStatus) inspect.Signal {
	status := inspect.Signal{Signal: signal, Thresholds: []inspect.Threshold{}}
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
		threshold := inspect.Threshold{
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
