// Package footprint tests what keeps the real program small: what it initialises, and what it keeps in memory.
package footprint

import (
	"testing"

	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func TestMain(m *testing.M) { nodetest.Main(m, node.Agent) }
