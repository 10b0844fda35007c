package test

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// faultMemoryFlag is a hard threshold that one faultLeaker crosses on a default node,
// with 300Mi to spare.
const faultMemoryFlag = "--eviction-hard=memory.available<300Mi"

// faultLeaker leaks on SIGUSR1, so that it can be started before a fault.
func faultLeaker(a *agenttest.Agent, name string) *nodetest.Process {
	return a.Run(name, "-- hog --wait-signal --memory 280Mi --memory-initial 120Mi --memory-rate "+agenttest.Pace(80*node.MiB)).WaitOutput("ready")
}

// faultWantLeakerEvicted sets a leaker off, which the agent must kill.
func faultWantLeakerEvicted(t *testing.T, a *agenttest.Agent, leaker *nodetest.Process) {
	t.Helper()
	leaker.Signal(syscall.SIGUSR1)
	if status := leaker.Wait(); status != 137 || !strings.Contains(leaker.Stderr(), "was evicted (memory.available)") {
		t.Fatalf("the leaker ended with %d, want an eviction:\n%s", status, leaker.Stderr())
	}
	if kills := a.Node.OOMKills(); kills != 0 {
		t.Fatalf("the kernel killed %d processes", kills)
	}
}

// faultStartCommand starts an agent by a command of the test's own. An ordinary agent
// comes and goes first, since only Start makes an Agent.
func faultStartCommand(t *testing.T, n *nodetest.Node, command node.Command) *agenttest.Agent {
	t.Helper()
	a := agenttest.Start(t, n)
	a.Stop()
	a.Process = n.Start(command)
	nodetest.Eventually(t, func() error {
		_, err := a.Get("/readyz")
		return err
	})
	return a
}

// faultCrash kills the agent, and waits until it has gone.
func faultCrash(a *agenttest.Agent) {
	a.Signal(syscall.SIGKILL)
	a.Wait()
}

func faultGlob(t *testing.T, n *nodetest.Node, pattern string) (paths []string) {
	t.Helper()
	nodetest.Check(t, n.Do(func() (err error) {
		paths, err = filepath.Glob(pattern)
		return err
	}))
	return paths
}

// faultOnlyFile returns the one file that matches.
func faultOnlyFile(t *testing.T, n *nodetest.Node, pattern string) string {
	t.Helper()
	paths := faultGlob(t, n, pattern)
	if len(paths) != 1 {
		t.Fatalf("%s matches %q, want one file", pattern, paths)
	}
	return paths[0]
}

func faultRemove(t *testing.T, n *nodetest.Node, path string) {
	t.Helper()
	nodetest.Check(t, n.Do(func() error { return os.RemoveAll(path) }))
}

// faultPodNames lists the agent's pods, sorted.
func faultPodNames(a *agenttest.Agent) (names []string) {
	for _, p := range a.Status().Pods {
		names = append(names, p.Name)
	}
	slices.Sort(names)
	return names
}

// faultFreezer is a local pod's freezer file, with the words that freeze and thaw.
func faultFreezer(n *nodetest.Node, uid string) (file, freeze, thaw string) {
	group := podCgroup(n.CgroupRoot("freezer"), uid)
	if n.Layout() == node.V2 {
		return group + "/cgroup.freeze", "1", "0"
	}
	if unified := podCgroup(hybridTree, uid); n.Exists(unified) {
		return unified + "/cgroup.freeze", "1", "0"
	}
	return group + "/freezer.state", "FROZEN", "THAWED"
}

func podCgroup(hierarchy, uid string) string {
	return path.Join(hierarchy, "evictd.slice", "pod-"+uid+".scope")
}

// faultFrozen asks the kernel. A pod that has gone is not frozen.
func faultFrozen(n *nodetest.Node, uid string) bool {
	file, _, thawed := faultFreezer(n, uid)
	state, err := n.Node.ReadFile(file)
	return err == nil && strings.TrimSpace(state) != thawed
}

// faultAwaitSource waits until a source's error has the text, or with no text until it works.
func faultAwaitSource(t *testing.T, a *agenttest.Agent, name, text string) {
	t.Helper()
	nodetest.Eventually(t, func() error {
		sources := a.Status().Sources
		for _, source := range sources {
			if source.Name == name && strings.Contains(source.Error, text) && (text != "" || source.Error == "") {
				return nil
			}
		}
		return fmt.Errorf("the sources are %v, want %s with the error %q", sources, name, text)
	})
}

// faultAwaitWarning waits until the status has a warning with the text.
func faultAwaitWarning(t *testing.T, a *agenttest.Agent, text string) {
	t.Helper()
	nodetest.Eventually(t, func() error {
		if warnings := a.Status().Warnings; !strings.Contains(strings.Join(warnings, "\n"), text) {
			return fmt.Errorf("the warnings are %q, want one with %q", warnings, text)
		}
		return nil
	})
}

// faultReload sends SIGHUP and waits until the agent has logged the text once more.
func faultReload(t *testing.T, a *agenttest.Agent, text string) {
	t.Helper()
	before := strings.Count(a.Stderr(), text)
	a.Signal(syscall.SIGHUP)
	nodetest.Eventually(t, func() error {
		if strings.Count(a.Stderr(), text) == before {
			return fmt.Errorf("the agent has not logged %q", text)
		}
		return nil
	})
}

// faultWantTimersOlder fails unless MemoryPressure and the soft threshold on memory
// have both held since before the moment.
func faultWantTimersOlder(t *testing.T, a *agenttest.Agent, moment time.Time) {
	t.Helper()
	// Each answer converts from the monotonic clock anew, and may be late by a time slice.
	nodetest.Eventually(t, func() error {
		status, older := a.Status(), 0
		for _, c := range status.Conditions {
			if c.Type == "MemoryPressure" && c.Status == "True" && c.Since.Before(moment) {
				older++
			}
		}
		thresholds := status.Signal("memory.available").Thresholds
		for _, threshold := range thresholds {
			if threshold.Kind == "soft" && threshold.Met && threshold.MetSince.Before(moment) {
				older++
			}
		}
		if older != 2 {
			return fmt.Errorf("conditions %v and thresholds %v, want them to have held since before %v", status.Conditions, thresholds, moment)
		}
		return nil
	})
}

func faultMetric(t *testing.T, a *agenttest.Agent, series string) float64 {
	t.Helper()
	value, present := a.Metric(series)
	if !present {
		t.Fatalf("no series %s", series)
	}
	return value
}
