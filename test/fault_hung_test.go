package test

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/hungfs"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

const (
	faultMount      = "/mnt/hung"
	faultHungConfig = "filesystems: {data: " + faultMount + "}\nevictionHard: {data.available: 10%}\n"
)

func faultAwaitStuck(t *testing.T, fs *hungfs.FS) {
	t.Helper()
	nodetest.Eventually(t, func() error {
		if fs.Stuck() == 0 {
			return errors.New("no call is stuck")
		}
		return nil
	})
}

func faultWantOneStuck(t *testing.T, fs *hungfs.FS) {
	t.Helper()
	nodetest.Throughout(t, time.Second, func() error {
		if stuck := fs.Stuck(); stuck != 1 {
			return fmt.Errorf("%d calls are stuck, want one", stuck)
		}
		return nil
	})
}

func TestHungStatfsLeavesOtherSignalsWorking(t *testing.T) {
	for name, atStart := range map[string]bool{"later": false, "from the start": true} {
		t.Run(name, func(t *testing.T) {
			n := nodetest.New(t, node.Config{})
			fs := hungfs.Mount(t, n, faultMount)
			n.WriteFile("/run/config.yaml", faultHungConfig)
			if atStart {
				fs.Hang()
			}
			a := agenttest.Start(t, n, "--config=/run/config.yaml", faultMemoryFlag)
			if !atStart {
				a.AwaitCondition("DiskPressure", "False")
				fs.Hang()
			}
			faultAwaitSource(t, a, "data", "does not return")
			for _, settings := range []string{faultHungConfig, "", faultHungConfig, faultHungConfig} {
				n.WriteFile("/run/config.yaml", settings)
				faultReload(t, a, "reloaded the settings")
			}
			faultAwaitWarning(t, a, "data cannot be measured")

			a.AwaitCondition("DiskPressure", "Unknown")
			status := a.Status()
			for _, signal := range status.Signals {
				if (signal.Available == nil) != strings.HasPrefix(signal.Signal, "data.") {
					t.Errorf("%s reads %v, want the hung signals alone to be unknown", signal.Signal, signal.Available)
				}
			}
			if _, present := a.Metric(`evictd_available_bytes{signal="data.available"}`); present {
				t.Error("the hung signal has a series")
			}
			_, err := a.Get("/healthz")
			nodetest.Check(t, err)
			faultWantLeakerEvicted(t, a, faultLeaker(a, "leaker"))
			faultWantOneStuck(t, fs)

			fs.Resume()
			a.AwaitCondition("DiskPressure", "False")
			if got := faultMetric(t, a, `evictd_available_bytes{signal="data.available"}`); got != hungfs.Capacity {
				t.Errorf("data.available is %v once the mount answers, want %d", got, hungfs.Capacity)
			}
		})
	}
}

// The stuck thread keeps the old process, and all that it has open, from going.
func TestRestartBesideAHungMount(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	fs := hungfs.Mount(t, n, faultMount)
	n.WriteFile("/run/config.yaml", faultHungConfig)
	old := agenttest.Start(t, n, "--config=/run/config.yaml", faultMemoryFlag)
	leaker := faultLeaker(old, "leaker")
	fs.Hang()
	faultAwaitStuck(t, fs)
	old.Signal(syscall.SIGTERM)
	old.WaitOutput("msg=stopped")

	faultWantLeakerEvicted(t, agenttest.Start(t, n, faultMemoryFlag), leaker)
	fs.Resume()
	if status := old.Wait(); status != 0 {
		t.Errorf("the old agent exited with %d", status)
	}
}

func TestHungChargedDirectory(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	fs := hungfs.Mount(t, n, faultMount)
	a := agenttest.Start(t, n, "--eviction-hard=nodefs.available<150Mi")
	unmeasured := a.Run("unmeasured", "--priority -10 --charge "+faultMount+" -- hog").WaitOutput("holding")
	fs.Hang()

	writer := a.Run("writer", "-- hog --disk 200Mi --disk-initial 50Mi --fallocate --disk-rate "+agenttest.Pace(20*node.MiB))
	if status := writer.Wait(); status != 137 || strings.Contains(writer.Stdout(), "no space") {
		t.Fatalf("the writer ended with %d:\n%s", status, writer.Stdout())
	}
	a.WantEvicted("writer")
	if pods := a.Status().Pods; len(pods) != 1 || pods[0].Memory == nil || !unmeasured.Running() {
		t.Errorf("the pods are %+v, want the unmeasured one, with its memory known", pods)
	}
	faultWantOneStuck(t, fs)
}

func TestVictimThatCannotDie(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	fs := hungfs.Mount(t, n, faultMount)
	a := agenttest.Start(t, n)
	fs.Hang()
	// The shell holds the memory, and is itself what gets stuck.
	stuck := n.Start(node.Cmd("evictd", "run", "--strict", "--name=stuck", "--priority=-10", "--",
		"sh", "-c", `held=$(head -c 50M /dev/zero | tr '\0' x); test -e `+faultMount+`/file`))
	faultAwaitStuck(t, fs)
	next := a.Run("next", "-- hog --memory 100Mi").WaitOutput("holding")
	bystander := a.Run("bystander", "--priority 10 -- hog --memory 20Mi").WaitOutput("holding")

	// Both are needed, and are enough only if the memory of the stuck one is taken back.
	available := *a.Status().Signal("memory.available").Available
	a = a.Restart(fmt.Sprintf("--eviction-hard=memory.available<%d", available+115*node.MiB))
	if status := next.Wait(); status != 137 {
		t.Fatalf("the next pod ended with %d", status)
	}
	a.WantEvicted("stuck", "next")
	a.WaitOutput("a victim has not died").WaitOutput("disk sleep")
	if survivors := faultMetric(t, a, "evictd_eviction_survivors_total"); survivors != 1 || !stuck.Running() || !bystander.Running() {
		t.Errorf("%v survivors; the stuck pod runs: %t; the bystander runs: %t", survivors, stuck.Running(), bystander.Running())
	}

	fs.Resume()
	if status := stuck.Wait(); status != 137 || !strings.Contains(stuck.Stderr(), "could not be ended in time") {
		t.Errorf("the stuck pod ended with %d:\n%s", status, stuck.Stderr())
	}
	a.WantEvicted("stuck", "next")
}
