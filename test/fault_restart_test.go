package test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// faultWatchCondition scrapes as fast as it can, from whichever agent is up, and fails
// the test on any answer in which the condition is not true.
func faultWatchCondition(t *testing.T, a *agenttest.Agent, condition string) (stop func()) {
	var watcher sync.WaitGroup
	done := make(chan struct{})
	watcher.Go(func() {
		for {
			body, err := a.Get("/metrics")
			if err == nil && !strings.Contains(body, fmt.Sprintf("evictd_condition{condition=%q} 1", condition)) {
				t.Errorf("%s is not true", condition)
				return
			}
			select {
			case <-done:
				return
			case <-time.After(time.Millisecond):
			}
		}
	})
	stop = sync.OnceFunc(func() {
		close(done)
		watcher.Wait()
	})
	t.Cleanup(stop)
	return stop
}

func TestPressureOutlastsARestart(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	flags := []string{
		"--eviction-hard=nodefs.available<100Mi", "--eviction-pressure-transition-period=1h",
		"--eviction-soft=memory.available<511Mi", "--eviction-soft-grace-period=memory.available=1h",
	}
	a := agenttest.Start(t, n, flags...)
	n.Run(node.Shell("fallocate -l 150M /var/lib/ballast"))
	a.AwaitCondition("DiskPressure", "True")
	before := time.Now()
	stop := faultWatchCondition(t, a, "DiskPressure")

	// The last two restarts come with the cause gone, in the transition period.
	for i, end := range []func(*agenttest.Agent){faultCrash, (*agenttest.Agent).Stop, faultCrash, (*agenttest.Agent).Stop} {
		if i == 2 {
			faultRemove(t, n, "/var/lib/ballast")
		}
		end(a)
		a = agenttest.Start(t, n, flags...)
		if status := n.Start(node.Cmd("evictd", "admit", "--strict")).Wait(); status != 75 {
			t.Errorf("admit exits %d after restart %d, want 75", status, i+1)
		}
		faultWantTimersOlder(t, a, before)
	}
	stop()
}

func TestGraceRunsOnWhileTheAgentIsDown(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	flags := []string{"--eviction-soft=nodefs.available<100Mi", "--eviction-soft-grace-period=nodefs.available=1ms"}
	a := agenttest.Start(t, n, flags...)
	grace := node.Scaled(2 * time.Second)
	victim := a.Run("victim", fmt.Sprintf("--grace-period %s -- hog --disk 150Mi --disk-initial 150Mi --fallocate --ignore-term", grace))
	victim.WaitOutput("got SIGTERM")
	faultCrash(a)
	nodetest.Throughout(t, grace, func() error {
		if !victim.Running() {
			return errors.New("the victim has ended with no agent")
		}
		return nil
	})

	a = agenttest.Start(t, n, flags...)
	if status := victim.Wait(); status != 137 || strings.Count(victim.Stdout(), "got SIGTERM") != 1 {
		t.Errorf("the victim ended with %d, want it killed with no new grace:\n%s", status, victim.Stdout())
	}
	a.WantEvicted("victim")
	if record := a.AwaitSettled(); !strings.Contains(record.Message, "ran out") || *record.Freed < 140*node.MiB {
		t.Errorf("the record is %+v", record)
	}
}
