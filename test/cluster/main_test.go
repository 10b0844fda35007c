//go:build daemons

// Package cluster drives the real evictd binary on a one-node Kubernetes.
package cluster

import (
	"testing"

	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func TestMain(m *testing.M) { nodetest.Main(m, node.Agent) }
