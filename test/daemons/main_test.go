//go:build daemons

package daemons_test

import (
	"testing"
	"time"

	"github.com/evictd/evictd/test/node/nodetest"
)

func TestMain(m *testing.M) { nodetest.Main(m) }

// timed logs how long a start takes, since every test of the agent pays for one.
func timed[T any](t *testing.T, start func() T) T {
	t.Helper()
	began := time.Now()
	started := start()
	t.Logf("started in %v", time.Since(began).Round(10*time.Millisecond))
	return started
}
