package test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

const (
	reloadFile    = "/run/config.yaml"
	reloadSuccess = "evictd_config_last_reload_successful"
	reloadDone    = "reloaded the settings"
)

func reloadStart(t *testing.T, settings string) *agenttest.Agent {
	t.Helper()
	n := nodetest.New(t, node.Config{})
	n.WriteFile(reloadFile, settings)
	return agenttest.Start(t, n, "--config="+reloadFile)
}

func reloadWith(t *testing.T, a *agenttest.Agent, settings, logged string) {
	t.Helper()
	a.Node.WriteFile(reloadFile, settings)
	faultReload(t, a, logged)
}

func reloadAwaitMetric(t *testing.T, a *agenttest.Agent, series string, want float64) {
	t.Helper()
	nodetest.Eventually(t, func() error {
		if got, present := a.Metric(series); !present || got != want {
			return fmt.Errorf("%s is %v (present: %t), want %v", series, got, present, want)
		}
		return nil
	})
}

func TestReloadKeepsTimers(t *testing.T) {
	const soft = "evictionSoft: {memory.available: %s}\nevictionSoftGracePeriod: {memory.available: %s}\n"
	a := reloadStart(t, fmt.Sprintf(soft, "400Mi", "1h"))
	pod := a.Run("pod", "-- hog --memory 150Mi").WaitOutput("holding")
	a.AwaitCondition("MemoryPressure", "True")
	before := time.Now()

	reloadWith(t, a, fmt.Sprintf(soft, "410Mi", "2h")+"filesystems: {tmp: /tmp}\n", reloadDone)
	reloadAwaitMetric(t, a, `evictd_threshold_bytes{kind="soft",signal="memory.available"}`, 410*node.MiB)
	faultAwaitSource(t, a, "tmp", "")
	faultWantTimersOlder(t, a, before)
	a.WantEvicted()

	reloadWith(t, a, fmt.Sprintf(soft, "410Mi", "1ms"), reloadDone)
	pod.WaitOutput("was evicted")
	a.WantEvicted("pod")
	if signal := a.Status().Signal("tmp.available"); signal.Signal != "" {
		t.Errorf("a filesystem that is no longer set is still watched: %+v", signal)
	}
}

func TestReloadOfABadFileKeepsTheOldSettings(t *testing.T) {
	const good = "evictionHard: {memory.available: 300Mi}\n"
	a := reloadStart(t, good)
	reloadAwaitMetric(t, a, reloadSuccess, 1)

	// The part that is right must not apply either.
	reloadWith(t, a, "dryRun: true\nevictionHard: {memory.availble: 1Mi}\n", "refused to reload")
	a.WaitOutput("memory.availble")
	faultAwaitWarning(t, a, "memory.availble")
	reloadAwaitMetric(t, a, reloadSuccess, 0)
	if status := a.Node.Run(node.Cmd("evictd", "status")); !strings.Contains(status, "the last reload was refused") {
		t.Errorf("status does not tell of the refusal:\n%s", status)
	}
	faultWantLeakerEvicted(t, a, faultLeaker(a, "leaker"))

	faultRemove(t, a.Node, reloadFile)
	faultReload(t, a, "refused to reload")
	faultAwaitWarning(t, a, "no such file")

	reloadWith(t, a, good, reloadDone)
	reloadAwaitMetric(t, a, reloadSuccess, 1)
	if warnings := a.Status().Warnings; len(warnings) > 0 {
		t.Errorf("the warnings are %q after a good reload", warnings)
	}
}

func TestReloadNamesWhatNeedsARestart(t *testing.T) {
	a := reloadStart(t, "")
	reloadWith(t, a, "stateDir: /tmp/state\nlisten: 127.0.0.1:10291\nevictionHard: {memory.available: 123Mi}\n", reloadDone)
	for _, setting := range []string{"stateDir", "listen"} {
		faultAwaitWarning(t, a, setting+" stays")
		a.WaitOutput(setting + " stays")
	}
	reloadAwaitMetric(t, a, `evictd_threshold_bytes{kind="hard",signal="memory.available"}`, 123*node.MiB)
	if mount := a.Status().Signal("nodefs.available").Mount; mount != "/var/lib" || a.Node.Exists("/tmp/state") {
		t.Errorf("nodefs is %s, want the state directory that is in use", mount)
	}

	reloadWith(t, a, "", reloadDone)
	if warnings := a.Status().Warnings; len(warnings) > 0 {
		t.Errorf("the warnings are %q with the settings as they were", warnings)
	}
}

func TestReloadEndsADryRun(t *testing.T) {
	const threshold = "evictionHard: {memory.available: 400Mi}\n"
	a := reloadStart(t, threshold+"dryRun: true\n")
	pod := a.Run("pod", "-- hog --memory 150Mi").WaitOutput("holding")
	a.WaitOutput("evicting a pod")

	reloadWith(t, a, threshold, reloadDone)
	if status := pod.Wait(); status != 137 {
		t.Fatalf("the pod ended with %d", status)
	}
	if history := a.History(); len(history) != 2 || !history[0].DryRun || history[1].DryRun {
		t.Errorf("the history is %+v, want a pretended eviction and a real one", history)
	}
}

func TestReloadWarnsOfSettingsThatDoNotSuitTheHost(t *testing.T) {
	a := reloadStart(t, "")
	reloadWith(t, a, "filesystems: {data: /mnt/missing}\nevictionHard: {nodefs.available: 1Gi}\n", reloadDone)
	faultAwaitWarning(t, a, "nodefs.available<1Gi is always met")
	faultAwaitWarning(t, a, `"/mnt/missing" of the filesystem data does not exist`)
}

// Each reload here changes the threshold, so that the kernel's triggers must be armed anew.
func TestFloodOfReloadsTakesNoThreads(t *testing.T) {
	const reloads, slack = 1000, 8
	const settings = "evictionHard: {memory.available: %vMi}"
	a := reloadStart(t, fmt.Sprintf(settings, 50))
	before, _ := a.Metric("go_threads")
	flood := a.Node.Start(node.Shell(fmt.Sprintf(`while :; do for i in 20 40 60 80; do echo "%s" >%s.new; mv %[2]s.new %[2]s; kill -HUP %d; done; done`,
		fmt.Sprintf(settings, "${i}"), reloadFile, a.PID())))
	nodetest.Eventually(t, func() error {
		if done := strings.Count(a.Stderr(), reloadDone); done < reloads {
			return fmt.Errorf("only %d reloads", done)
		}
		return nil
	})
	flood.Signal(syscall.SIGKILL)
	flood.Wait()
	if after, _ := a.Metric("go_threads"); after > before+slack {
		t.Errorf("the agent went from %v threads to %v", before, after)
	}
}
