package controller_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/test/fake"
)

func TestDisksAreJudgedOnlyWhereThePodsFilesAre(t *testing.T) {
	n := fake.Start(t, fake.Options{})
	n.Runtime.SetStatus(runtime.Status{Misplaced: runtime.ErrNotSynced})
	n.Run().Reload(func(s *config.Settings) {
		s.Policy.TransitionPeriod = 0
		s.Policy.Thresholds = append(slices.Clone(unmeetable), eviction.Threshold{Signal: eviction.NodeFsAvailable, Value: eviction.Value{Quantity: 1}})
	})
	awaitDisk := func(want eviction.Status, thresholds int) {
		t.Helper()
		fake.Eventually(t, "memory is under pressure, and the disk is "+string(want), func() bool {
			d := n.Snapshot().Decision
			return d.Conditions[0].Status == eviction.True && d.Conditions[1].Status == want && len(d.Thresholds) == thresholds && n.Monitor.Ready()
		})
	}
	if awaitDisk(eviction.Unknown, 2); n.Snapshot().Ready {
		t.Error("it is ready before the paths are checked")
	}
	at := n.Snapshot().At
	fake.Eventually(t, "that Step is over", func() bool { return n.Snapshot().At > at })
	if events := n.Events(); strings.Count(events, "condition") != 1 {
		t.Errorf("want the condition of memory alone to be news: %s", events)
	}
	n.Runtime.SetStatus(runtime.Status{})
	awaitDisk(eviction.False, 2)
	n.Runtime.SetStatus(runtime.Status{Misplaced: errors.New("elsewhere")})
	awaitDisk(eviction.False, 1)
	n.Runtime.SetStatus(runtime.Status{})
	awaitDisk(eviction.False, 2)
}
