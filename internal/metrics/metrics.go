// Package metrics gives the agent's figures to Prometheus. No label holds a pod's
// name, so the number of series does not grow with the pods.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/journal"
)

const namespace = "evictd"

// Metrics holds the counters that the agent adds to.
type Metrics struct {
	registry *prometheus.Registry

	Evictions       *prometheus.CounterVec
	DryRunEvictions *prometheus.CounterVec
	ProcessKills    prometheus.Counter
	Survivors       prometheus.Counter
	Refusals        prometheus.Counter
	Removals        *prometheus.CounterVec
	RemovalFailures *prometheus.CounterVec
	RemovedBytes    *prometheus.CounterVec
	Rejections      *prometheus.CounterVec
	HookCalls       *prometheus.CounterVec
	HookFailures    *prometheus.CounterVec
	Freezes         prometheus.Counter
	StallWakeups    prometheus.Counter
	MemoryWakeups   prometheus.Counter
	Readings        prometheus.Counter
	StopSeconds     prometheus.Histogram
}

// New returns metrics that take a snapshot at each scrape.
func New(version string, snapshot func() Snapshot) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector(snapshot), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	options := func(name, help string) prometheus.CounterOpts {
		return prometheus.CounterOpts{Namespace: namespace, Name: name, Help: help}
	}
	with.NewGauge(prometheus.GaugeOpts{
		Namespace: namespace, Name: "build_info", Help: "The agent's version.", ConstLabels: prometheus.Labels{"version": version},
	}).Set(1)

	m := &Metrics{
		registry:        registry,
		Evictions:       with.NewCounterVec(options("evictions_total", "Pods evicted."), []string{"signal"}),
		DryRunEvictions: with.NewCounterVec(options("dry_run_evictions_total", "Pods that would have been evicted but for a dry run."), []string{"signal"}),
		ProcessKills:    with.NewCounter(options("process_kills_total", "Times that a pod lost only one process.")),
		Survivors:       with.NewCounter(options("eviction_survivors_total", "Victims that still had processes at their deadline.")),
		Refusals:        with.NewCounter(options("evictions_refused_total", "Evictions that a disruption budget or the API server did not allow.")),
		Removals:        with.NewCounterVec(options("removals_total", "Containers and images removed as garbage, and logs trimmed."), []string{"action"}),
		RemovalFailures: with.NewCounterVec(options("removal_failures_total", "Removals that a runtime refused or failed."), []string{"action"}),
		RemovedBytes:    with.NewCounterVec(options("removed_bytes_total", "Bytes that removals were measured to free."), []string{"action"}),
		Rejections:      with.NewCounterVec(options("admission_rejections_total", "Pods refused."), []string{"reason"}),
		HookCalls:       with.NewCounterVec(options("hook_calls_total", "Events given to a hook."), []string{"hook"}),
		HookFailures:    with.NewCounterVec(options("hook_failures_total", "Events that a hook failed on, ran out of time for or never got."), []string{"hook"}),
		Freezes:         with.NewCounter(options("freezes_total", "Times that a pod was frozen to buy time.")),
		StallWakeups:    with.NewCounter(options("stall_wakeups_total", "Times that the kernel's stall trigger woke the agent.")),
		MemoryWakeups:   with.NewCounter(options("memory_wakeups_total", "Times that the kernel's memory threshold woke the agent.")),
		Readings:        with.NewCounter(options("readings_total", "Times that the node was read.")),
		StopSeconds: with.NewHistogram(prometheus.HistogramOpts{
			Namespace: namespace, Name: "kill_duration_seconds", Help: "Time from the decision to kill a pod until it has no process.",
			Buckets: prometheus.ExponentialBuckets(0.005, 4, 7),
		}),
	}
	for _, condition := range []eviction.ConditionType{eviction.MemoryPressure, eviction.DiskPressure, eviction.PIDPressure} {
		m.Rejections.WithLabelValues(string(condition))
	}
	for _, reason := range []string{admission.ReasonLimitRange, admission.ReasonHostPort, admission.ReasonQuota} {
		m.Rejections.WithLabelValues(reason)
	}
	for _, action := range []string{journal.RemoveContainer, journal.RemoveImage, journal.TrimLog} {
		m.Removals.WithLabelValues(action)
		m.RemovalFailures.WithLabelValues(action)
		m.RemovedBytes.WithLabelValues(action)
	}
	return m
}

// Expect starts the counters of a policy's signals at zero, so that the first
// eviction shows as an increase.
func (m *Metrics) Expect(policy eviction.Policy) {
	for _, signal := range []eviction.Signal{eviction.PodStorageLimit, eviction.ContainerStorageLimit, eviction.VolumeLimit, eviction.Manual} {
		m.Evictions.WithLabelValues(string(signal))
	}
	for _, threshold := range policy.Thresholds {
		m.Evictions.WithLabelValues(string(threshold.Signal))
	}
}

// Handler serves /metrics. It does not compress, which takes a megabyte a scrape.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{DisableCompression: true})
}
