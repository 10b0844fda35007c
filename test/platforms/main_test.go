//go:build daemons

// Package platforms tests the packaged agent where users run it: on Debian 13, with cgroup v2 and
// the systemd cgroup driver. Each test boots a guest inside a disposable node, and drives it from
// outside, so that neither the test nor a control plane is emulated.
package platforms

import (
	"testing"

	"github.com/evictd/evictd/test/node/nodetest"
)

func TestMain(m *testing.M) { nodetest.Main(m) }
