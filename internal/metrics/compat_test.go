package metrics

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/stats"
	"github.com/evictd/evictd/test/compat"
)

// fullSnapshot has every signal known, declining and watched, so that no metric is absent.
func fullSnapshot() Snapshot {
	now := stats.Now()
	reading := stats.Reading{Time: now, Available: 5000, Capacity: 10_000, Drift: 1}
	s := Snapshot{Now: now, Sources: []stats.Source{{Name: "history"}}, Summary: stats.Summary{
		Memory: reading, Allocatable: reading, PIDs: reading, Stall: reading,
		Filesystems: []stats.Filesystem{{Name: "nodefs", Bytes: reading, Inodes: reading}},
	}}
	s.Decision.Conditions = []eviction.Condition{{Type: eviction.MemoryPressure, Status: eviction.False}}
	for _, signal := range eviction.Signals(&s.Summary) {
		s.Decision.Thresholds = append(s.Decision.Thresholds, eviction.ThresholdStatus{Threshold: eviction.Threshold{Signal: signal}, Known: true})
	}
	return s
}

func TestMetricsAreStillOffered(t *testing.T) {
	m := New("1", fullSnapshot)
	// A counter with labels has no series until it is used.
	for field, value := range reflect.ValueOf(m).Elem().Fields() {
		if field.IsExported() && field.Type == reflect.TypeFor[*prometheus.CounterVec]() {
			for labels := []string{"any"}; len(labels) < 5; labels = append(labels, "any") {
				_, _ = value.Interface().(*prometheus.CounterVec).GetMetricWithLabelValues(labels...) // One of the counts is right.
			}
		}
	}
	families, err := m.registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, family := range families {
		lines = append(lines, fmt.Sprint(family.GetName(), " ", strings.ToLower(family.GetType().String())))
		for _, label := range family.GetMetric()[0].GetLabel() {
			lines = append(lines, fmt.Sprintf("%s{%s}", family.GetName(), label.GetName()))
		}
	}
	compat.Offers(t, "metrics", lines)
}
