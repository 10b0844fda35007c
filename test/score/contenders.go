package main

import (
	"github.com/evictd/evictd/test/contest"
	"github.com/evictd/evictd/test/node"
)

// contender is what guards a node. On Kubernetes the kubelet always does too.
type contender string

const (
	alone    contender = "alone"
	earlyoom contender = "earlyoom"
	evictd   contender = "evictd"
)

var contenders = []contender{alone, earlyoom, evictd}

func (c contender) title(p platformName) string {
	switch {
	case c != alone:
		return string(c)
	case p == kubernetes:
		return "kubelet alone"
	}
	return "no agent"
}

// enter starts the trial's contender, and returns a way to read what it has logged.
func (t *trial) enter() (log func() string) {
	switch t.contender {
	case evictd:
		return t.platform.installAgent()
	case earlyoom:
		// As Debian's unit runs it. It can see and signal only the node's PID namespace.
		t.memoryLeft = contest.FeedMeminfo(t, t.node, t.memoryLeft)
		return t.node.Start(node.Cmd("earlyoom", "-r", "3600")).WaitOutput("SIGKILL when").Stderr
	default:
		return func() string { return "" }
	}
}
