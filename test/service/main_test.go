//go:build guest

// Package service tests evictd under the real systemd of the guest that make test-vm boots.
package service

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// These tests install packages and starve the whole machine, so they must never run on a real one.
func TestMain(m *testing.M) {
	cmdline, err := os.ReadFile("/proc/cmdline")
	if err != nil || !slices.Contains(strings.Fields(string(cmdline)), "evictd_guest") {
		fmt.Fprintln(os.Stderr, "these tests run only in the guest: use make test-vm")
		os.Exit(1)
	}
	nodetest.Main(m, node.Agent)
}
