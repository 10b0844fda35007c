package controller_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/evictor"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/peer"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
	"github.com/evictd/evictd/test/fake"
)

// unmeetable is met on any host, as no host has that much memory.
var unmeetable = []eviction.Threshold{{Signal: eviction.MemoryAvailable, Value: eviction.Value{Quantity: 1 << 60}}}

func TestReloadReachesTheNextStepAndAdmissionButNoEarlierSnapshot(t *testing.T) {
	n := fake.Start(t, fake.Options{}).Run()
	before := n.Snapshot()
	if before.Stalled() || !n.Admitter.Admit(pod.Pod{QoS: pod.BestEffort}).Admit {
		t.Fatalf("a healthy node has the snapshot %+v", before)
	}
	n.Reload(func(s *config.Settings) { s.Policy.Thresholds = unmeetable })
	fake.Eventually(t, "the pressure is published", func() bool { return strings.HasPrefix(n.Events(), "threshold condition") })
	if n.Admitter.Admit(pod.Pod{QoS: pod.BestEffort}).Admit || len(n.Snapshot().Decision.Thresholds) != 1 || len(before.Decision.Thresholds) != 0 {
		t.Errorf("the snapshot went from %+v to %+v", before, n.Snapshot())
	}
}

func TestNodeIsNotReadyUntilItsRuntimeHasAnswered(t *testing.T) {
	n := fake.Start(t, fake.Options{})
	n.Runtime.SetStatus(runtime.Status{Err: runtime.ErrNotSynced, Pending: true})
	if n.Run(); n.Snapshot().Ready || !slices.Contains(n.Sources(), stats.Source{Name: "runtime/fake", Err: runtime.ErrNotSynced}) {
		t.Errorf("it is ready with the sources %v", n.Sources())
	}
	n.Runtime.SetStatus(runtime.Status{})
	fake.Eventually(t, "it is ready", func() bool { return n.Snapshot().Ready })
}

func TestGraceThatARestartInterruptsStillEndsInAKill(t *testing.T) {
	n := fake.Start(t, fake.Options{}).Run()
	n.Runtime.Add("web")
	_, err := n.Evictor.Evict(t.Context(), evictor.Order{Pod: "web", Grace: new(time.Hour)}, peer.Caller{})
	fake.Check(t, err)
	n.Stop()

	n = fake.Start(t, fake.Options{Dir: n.Dir})
	n.Runtime.Add("web")
	if call := n.Run().Runtime.Await("Stop"); call.Grace <= 0 || call.Grace >= time.Hour || n.Runtime.Killed("web") {
		t.Errorf("the grace that is left is %v", call.Grace)
	}
	_, err = n.Evictor.Evict(t.Context(), evictor.Order{Pod: "web", Grace: new(time.Millisecond)}, peer.Caller{})
	fake.Check(t, err)
	fake.Eventually(t, "the pod is killed", func() bool { return n.Runtime.Killed("web") })
	if records := n.Evictor.Records(); len(records) != 1 {
		t.Errorf("the history is %+v", records)
	}
}
