package node_test

import (
	"testing"

	"github.com/evictd/evictd/test/node/nodetest"
)

func TestMain(m *testing.M) { nodetest.Main(m) }

const killed = 137

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func expectBetween(t *testing.T, what string, got, low, high int64) {
	t.Helper()
	if got < low || got > high {
		t.Errorf("%s: got %d, want %d to %d", what, got, low, high)
	}
}
