// Package queue tests "evictd run --wait", pausing and clean-up jobs through the real binary.
package queue

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

const user = 1000

func TestMain(m *testing.M) { nodetest.Main(m, node.Agent) }

type status struct {
	Queue []struct {
		Name, Hold string
		Memory     int64
	}
	Pods []struct {
		Name        string
		PausedSince time.Time
	}
}

func statusOf(a *agenttest.Agent) (s status) {
	a.Decode("/v1/status", &s)
	return s
}

func awaitNames(t *testing.T, what string, get func() []string, want []string) {
	t.Helper()
	nodetest.Eventually(t, func() error {
		if got := get(); !slices.Equal(got, want) {
			return fmt.Errorf("%s: %q, want %q", what, got, want)
		}
		return nil
	})
}

func awaitQueue(t *testing.T, a *agenttest.Agent, want ...string) {
	t.Helper()
	awaitNames(t, "waiting", func() (names []string) {
		for _, job := range statusOf(a).Queue {
			names = append(names, job.Name)
		}
		return names
	}, want)
}

func awaitPaused(t *testing.T, a *agenttest.Agent, want ...string) {
	t.Helper()
	awaitNames(t, "paused", func() (names []string) {
		for _, pod := range statusOf(a).Pods {
			if !pod.PausedSince.IsZero() {
				names = append(names, pod.Name)
			}
		}
		return names
	}, want)
}

// until returns a job's command, which says that it runs and ends once /run/NAME exists.
func until(name, flags string) node.Command {
	return node.Shell(fmt.Sprintf(`exec evictd run --strict --name %s %s -- sh -c 'echo running; until [ -e /run/%[1]s ]; do sleep 0.05; done'`, name, flags)).As(user)
}
