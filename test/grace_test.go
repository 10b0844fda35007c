package test

import (
	"fmt"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// startWithSoftMemory starts an agent whose soft threshold a pod of 160Mi meets.
func startWithSoftMemory(t *testing.T, flags ...string) *agenttest.Agent {
	t.Helper()
	flags = append(flags, "--eviction-soft=memory.available<384Mi", "--eviction-soft-grace-period=memory.available=300ms")
	return agenttest.Start(t, nodetest.New(t, node.Config{}), flags...)
}

func TestHardThresholdCutsGraceShort(t *testing.T) {
	a := startWithSoftMemory(t, "--eviction-max-pod-grace-period=-1", "--eviction-hard=memory.available<200Mi")
	stubborn := a.Run("stubborn", "--grace-period 1h -- hog --memory 160Mi --ignore-term").WaitOutput("got SIGTERM")
	if pods := a.Status().Pods; len(pods) != 1 || !pods[0].Evicting {
		t.Errorf("status should show the pod in its grace: %+v", pods)
	}

	a.Node.Start(node.Cmd("hog", "--memory", "176Mi"))
	agenttest.WantExit(t, stubborn, 137, "cut short by the hard threshold on memory.available")
	a.WantEvicted("stubborn")
}

func TestMaximumPodGraceCapsAPodsOwn(t *testing.T) {
	for maximum, want := range map[string]float64{"-1": 60, "20": 20, "90": 60, "0": 0} {
		t.Run(maximum, func(t *testing.T) {
			flag := "--eviction-max-pod-grace-period=" + maximum
			a := startWithSoftMemory(t, flag)
			victim := a.Run("victim", "--grace-period 60s -- hog --memory 160Mi --term-delay 200ms")
			agenttest.WantVictim(t, victim, "memory.available")
			if got := a.History()[0].GraceSeconds; got != want {
				t.Errorf("the grace is %v s, want %v", got, want)
			}
			if want == 0 {
				agenttest.WantText(t, a.Node.Run(node.Cmd("evictd", "check", flag)), "warning: evictionMaxPodGracePeriod is 0")
			} else {
				agenttest.WantText(t, victim.Stdout(), "got SIGTERM")
			}
		})
	}
}

func TestVictimIsKilledWhenItsGraceRunsOut(t *testing.T) {
	seconds := node.Slowdown()
	a := startWithSoftMemory(t, fmt.Sprint("--eviction-max-pod-grace-period=", seconds))
	stubborn := a.Run("stubborn", "--grace-period 1h -- hog --memory 160Mi --ignore-term")
	agenttest.WantExit(t, stubborn, 137, "got SIGTERM", fmt.Sprintf("grace of %ds ran out", seconds))
}
