package metrics

import (
	"strings"
	"unicode"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/stats"
)

// Snapshot is the agent at one moment.
type Snapshot struct {
	Now      stats.Instant
	Summary  stats.Summary
	Decision eviction.Decision
	Idle     []Idle
	Sources  []stats.Source
	Pods     int
	// Waiting counts the jobs in the queue, and Paused the pods that wait for room.
	Waiting, Paused int
	// Watched counts the filesystems whose writes are being watched.
	Watched int
	DryRun  bool
	Drained bool
	// ReloadFailed means that the settings in effect are older than their files.
	ReloadFailed bool

	OOMKills, DiskWalks, DroppedLogLines int64
}

// Idle is a tripped threshold for which nobody is evicted.
type Idle struct {
	Signal eviction.Signal
	Kind   string
	Code   eviction.Code
	// Cause is the largest, if any is known.
	Cause eviction.Cause
}

// collector is unchecked, as Prometheus calls it: an unknown reading has no series.
type collector func() Snapshot

func (collector) Describe(chan<- *prometheus.Desc) {}

type emitter chan<- prometheus.Metric

// emit sends one sample, whose labels are pairs of name and value.
func (e emitter) emit(kind prometheus.ValueType, name, help string, value float64, labels ...string) {
	constant := prometheus.Labels{}
	for i := 0; i < len(labels); i += 2 {
		constant[labels[i]] = labels[i+1]
	}
	e <- prometheus.MustNewConstMetric(prometheus.NewDesc(namespace+"_"+name, help, nil, constant), kind, value)
}

func (e emitter) gauge(name, help string, value float64, labels ...string) {
	e.emit(prometheus.GaugeValue, name, help, value, labels...)
}

// printable keeps a name that a user chose from breaking a scrape, or the message of an alert.
func printable(name string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return unicode.ReplacementChar
		}
		return r
	}, name)
}

func flag(set bool) float64 {
	if set {
		return 1
	}
	return 0
}

func (c collector) Collect(out chan<- prometheus.Metric) {
	s, e := c(), emitter(out)
	for _, signal := range eviction.Signals(&s.Summary) {
		if reading := signal.Reading(&s.Summary, s.Now); reading.Time != 0 {
			e.reading(signal, reading)
		}
	}
	for _, status := range s.Decision.Thresholds {
		if status.Known {
			e.threshold(status, status.Threshold.Signal.Reading(&s.Summary, s.Now))
		}
	}
	for _, idle := range s.Idle {
		e.gauge("evicting_nobody", "1 while a threshold is tripped and the choice is to evict nobody; absent otherwise.", 1,
			"signal", string(idle.Signal), "kind", idle.Kind, "code", string(idle.Code))
		if cause := idle.Cause; cause.Gained > 0 {
			e.gauge("cause_gained", "What the largest cause has lately gained, in the signal's unit, while the choice is to evict nobody.", float64(cause.Gained),
				"signal", string(idle.Signal), "kind", idle.Kind, "cause_kind", cause.Kind, "cause", printable(cause.Name), "path", printable(cause.VisiblePath))
		}
	}
	for _, condition := range s.Decision.Conditions {
		if condition.Status != eviction.Unknown {
			e.gauge("condition", "1 under pressure, 0 if not, absent if unknown.", flag(condition.Status == eviction.True), "condition", string(condition.Type))
		}
	}
	for _, source := range s.Sources {
		e.gauge("source_up", "1 while something that the agent depends on works.", flag(source.Err == nil), "source", source.Name)
	}
	e.gauge("pods", "Live pods.", float64(s.Pods))
	e.gauge("queued_jobs", "Jobs that wait for their turn.", float64(s.Waiting))
	e.gauge("paused_pods", "Pods that are paused until others have made room.", float64(s.Paused))
	e.gauge("watched_filesystems", "Filesystems whose writes are being watched.", float64(s.Watched))
	e.gauge("pods_over_limit", "Critical or protected pods that are over a storage limit.", float64(len(s.Decision.OverLimit)))
	e.gauge("drained", "1 while a drain keeps the node closed to new pods.", flag(s.Drained))
	e.gauge("dry_run", "1 if the agent only pretends to act.", flag(s.DryRun))
	e.gauge("config_last_reload_successful", "0 if the last reload was refused, so that older settings are in effect.", flag(!s.ReloadFailed))
	e.emit(prometheus.CounterValue, "oom_kills_total", "Processes on the node that the kernel's OOM killer took.", float64(s.OOMKills))
	e.emit(prometheus.CounterValue, "disk_walks_total", "Measurements of a pod's disk usage.", float64(s.DiskWalks))
	e.emit(prometheus.CounterValue, "dropped_log_lines_total", "Log lines lost because nobody read them.", float64(s.DroppedLogLines))
}

func unitOf(signal eviction.Signal) string {
	if signal.Unit() == eviction.Count {
		return string(signal.Resource())
	}
	return "bytes"
}

func (e emitter) reading(signal eviction.Signal, reading stats.Reading) {
	if signal == eviction.MemoryStall {
		e.gauge("memory_stall_ratio", "Share of time in which tasks waited for the node's memory.", 1-float64(reading.Available)/stats.StallScale)
		return
	}
	labels := []string{"signal", string(signal)}
	if signal == eviction.PIDAvailable {
		labels = nil
	}
	e.gauge("available_"+unitOf(signal), "What the node has left.", float64(reading.Available), labels...)
	e.gauge("capacity_"+unitOf(signal), "What the node has in all.", float64(reading.Capacity), labels...)
}

func (e emitter) threshold(status eviction.ThresholdStatus, reading stats.Reading) {
	signal := status.Threshold.Signal
	labels := []string{"signal", string(signal), "kind", status.Threshold.Kind()}
	e.gauge("threshold_met", "1 while a threshold is met.", flag(status.Met), labels...)
	if left, ok := status.Forecast(reading); ok {
		e.gauge("threshold_forecast_seconds", "Time until a threshold is met at the present trend; absent if it is not coming nearer.", left.Seconds(), labels...)
	}
	if signal.Unit() != eviction.TimeShare {
		e.gauge("threshold_"+unitOf(signal), "The amount available below which a threshold is met.", float64(status.Value), labels...)
	}
}
