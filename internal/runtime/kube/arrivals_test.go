package kube

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/pod"
)

// tripped has a threshold of 100 on the signal.
func tripped(signal eviction.Signal, available int64, nobody bool) eviction.ThresholdStatus {
	return eviction.ThresholdStatus{
		Threshold: eviction.Threshold{Signal: signal}, Known: true, Met: true, Tripped: true,
		Reason: &eviction.Reason{Threshold: 100, Available: available, Nobody: nobody},
	}
}

func decided(thresholds ...eviction.ThresholdStatus) runtime.Observation {
	return runtime.Observation{Decision: eviction.Decision{Thresholds: thresholds}}
}

func TestOnlyAShortageThatCannotBeRelievedRefuses(t *testing.T) {
	const signal = eviction.NodeFsAvailable
	threshold, stuck := eviction.Threshold{Signal: signal}, tripped(signal, 99, true)
	left := decided(stuck)
	left.LeftToKubelet = []eviction.ConditionType{eviction.DiskPressure}
	for name, c := range map[string]struct {
		decision runtime.Observation
		want     shortage
	}{
		"a transition period":       {decided(eviction.ThresholdStatus{Threshold: threshold, Known: true}), notShort},
		"a soft threshold's grace":  {decided(eviction.ThresholdStatus{Threshold: threshold, Known: true, Met: true}), notShort},
		"no reading":                {decided(eviction.ThresholdStatus{Threshold: threshold, Met: true, Tripped: true}), notShort},
		"a minimum reclaim":         {decided(tripped(signal, 100, true)), notShort},
		"another condition":         {decided(tripped(eviction.PIDAvailable, 99, true)), notShort},
		"one left to the kubelet":   {left, notShort},
		"a victim on its way":       {decided(tripped(signal, 99, false)), beingRelieved},
		"a victim for a twin":       {decided(stuck, tripped(eviction.ImageFsAvailable, 99, false)), beingRelieved},
		"nobody who can be evicted": {decided(stuck), unrelieved},
	} {
		if got := shortageOf(eviction.DiskPressure, c.decision.Decision); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestWhoIsRefusedForWhichShortage(t *testing.T) {
	tolerating := func(key string) description {
		return describe(&corev1.Pod{Spec: corev1.PodSpec{Tolerations: []corev1.Toleration{{Key: key, Operator: corev1.TolerationOpExists}}}})
	}
	const memory, disk, pids = eviction.MemoryPressure, eviction.DiskPressure, eviction.PIDPressure
	for name, c := range map[string]struct {
		arrival description
		want    []eviction.ConditionType
	}{
		"best-effort":         {describe(&corev1.Pod{}), []eviction.ConditionType{memory, disk, pids}},
		"burstable":           {description{pod: pod.Pod{QoS: pod.Burstable}}, []eviction.ConditionType{disk, pids}},
		"static":              {description{pod: pod.Pod{Static: true}}, nil},
		"tolerating all":      {tolerating(""), []eviction.ConditionType{disk, pids}},
		"tolerating the disk": {tolerating(corev1.TaintNodeDiskPressure), []eviction.ConditionType{memory, pids}},
	} {
		var refused []eviction.ConditionType
		for i, p := range pressures {
			var g gate
			g.shortages[i] = unrelieved
			if worst, waived := g.against(c.arrival); worst == unrelieved && !slices.Contains(waived, p.condition) && len(waived) == 2 {
				refused = append(refused, p.condition)
			}
		}
		if !slices.Equal(refused, c.want) {
			t.Errorf("%s: refused for %v, want %v", name, refused, c.want)
		}
	}
}

func TestJudgementWaitsUntilThePodStarts(t *testing.T) {
	relieving, stuck := decided(tripped(eviction.MemoryAvailable, 1, false)), decided(tripped(eviction.MemoryAvailable, 1, true))
	for name, c := range map[string]struct {
		replacement  bool
		first, later runtime.Observation
		starts, want bool
	}{
		"relief comes":                    {false, relieving, decided(), false, false},
		"relief fails":                    {false, relieving, stuck, false, true},
		"it starts before relief comes":   {false, relieving, relieving, true, false},
		"a replacement outlasts pressure": {true, stuck, decided(), false, false},
		"a replacement starts":            {true, stuck, stuck, true, true},
	} {
		r := idleRuntime(t, neverAsked)
		object := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{UID: "new", OwnerReferences: []metav1.OwnerReference{{Kind: "Job", Name: "a", Controller: new(true)}}},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main"}}},
		}
		hear, arrival := r.podChanged(t.Context(), nil), describe(object)
		hear(watch.Added, object)
		if r.noteShortages(c.first); c.replacement {
			r.gate.noteRefused(arrival.pod.Owner)
		}
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			began := time.Now()
			time.AfterFunc(time.Second, func() {
				if r.noteShortages(c.later); c.starts {
					object.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", ContainerID: "containerd://1"}}
					hear(watch.Modified, object)
				}
			})
			if _, due := r.awaitJudgement(ctx, arrival); due != c.want || time.Since(began).Truncate(time.Second) != time.Second {
				t.Errorf("%s: after %s, due is %v", name, time.Since(began), due)
			}
		})
	}
}
