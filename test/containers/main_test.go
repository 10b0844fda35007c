//go:build daemons

// Package containers drives the real evictd binary beside containerd, Docker, Podman and runc.
package containers

import (
	"testing"

	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func TestMain(m *testing.M) { nodetest.Main(m, node.Agent) }
