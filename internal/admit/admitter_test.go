package admit_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/admit"
	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/peer"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
	"github.com/evictd/evictd/test/fake"
)

var bestEffort = pod.Pod{Ref: pod.Ref{Name: "new"}, QoS: pod.BestEffort}

func TestPressureRejectsUntilItIsStaleOrTheRunIsDry(t *testing.T) {
	n := fake.Start(t, fake.Options{})
	pressure := []eviction.Condition{{Type: eviction.DiskPressure, Status: eviction.True}}
	want := func(when string, admitted bool) {
		t.Helper()
		if verdict := n.Admitter.Admit(bestEffort); verdict.Admit != admitted {
			t.Errorf("%s, the verdict is %+v", when, verdict)
		}
	}
	want("before the first Step", true)
	n.Admitter.Observe(pressure, stats.Now())
	want("after the loop has stalled", true)
	n.Admitter.Observe(pressure, stats.Now().Add(time.Hour))
	want("under pressure", false)
	if !n.Admitter.Admit(bestEffort, eviction.DiskPressure).Admit {
		t.Error("a condition that is waived rejects a pod")
	}
	n.Reload(func(s *config.Settings) { s.DryRun = true })
	if want("in a dry run", true); n.Events() != "refused refused" {
		t.Errorf("the events are %q", n.Events())
	}
}

func TestDrainCordonsTheNodeAndSaysWhatIsLeft(t *testing.T) {
	n := fake.Start(t, fake.Options{})
	web := n.Runtime.Add("web")
	n.Runtime.Add("db", func(entry *runtime.Entry) { entry.Pod.Protected = true })
	n.Runtime.SetStatus(runtime.Status{Err: errors.New("down"), Stale: true})
	drain, err := n.Admitter.SetDrained(t.Context(), true, peer.Caller{})
	fake.Check(t, err)
	if !slices.Equal(drain.Pods, []pod.Ref{web}) || len(drain.Left) != 1 || len(drain.Silent) != 1 || n.Admitter.Admit(bestEffort).Admit {
		t.Errorf("the drain is %+v", drain)
	}
	fake.Eventually(t, "a reboot would keep the node cordoned", func() bool { return admit.OpenCordon(n.Dir, t.TempDir(), n.Log).Order() != nil })
	if _, err = n.Admitter.SetDrained(t.Context(), false, peer.Caller{}); err != nil || !n.Admitter.Admit(bestEffort).Admit {
		t.Errorf("the node stays cordoned: %v", err)
	}
}
