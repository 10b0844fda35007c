package agenttest

import (
	"fmt"
	"slices"
	"time"

	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// Below returns a threshold on a signal that is met once so much more of it is in use.
func (a *Agent) Below(signal string, more int64) string {
	a.t.Helper()
	return fmt.Sprintf("%s<%d", signal, *a.Status().Signal(signal).Available-more)
}

// AwaitSparing waits until check returns nil. It ends the test as soon as a pod is evicted
// that is not among the victims.
func (a *Agent) AwaitSparing(check func() error, victims ...string) {
	a.t.Helper()
	nodetest.Eventually(a.t, func() error {
		err := check()
		nodetest.Check(a.t, a.onlyEvicted(victims))
		return err
	})
}

// KeepsSparing ends the test if, within the period, a pod is evicted that is not among the victims.
func (a *Agent) KeepsSparing(period time.Duration, victims ...string) {
	a.t.Helper()
	nodetest.Throughout(a.t, node.Scaled(period), func() error { return a.onlyEvicted(victims) })
}

func (a *Agent) onlyEvicted(victims []string) error {
	for _, record := range a.History() {
		if record.Action == "evict" && !slices.Contains(victims, record.Name) {
			return fmt.Errorf("%s was evicted: %s\n%+v", record.Name, record.Message, record.Reason)
		}
	}
	return nil
}
