// Package agenttest runs the real agent on a disposable node, and reads it as an
// operator's script would: by the JSON keys that are promised.
package agenttest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// Where an agent started by root has its things.
const (
	Socket   = "/run/evictd/evictd.sock"
	StateDir = "/var/lib/evictd"
)

// Agent is an agent on a node, with the default socket.
type Agent struct {
	*nodetest.Process
	Node *nodetest.Node
	t    testing.TB
}

// Start starts an agent with the flags, and waits until it is ready.
func Start(t testing.TB, n *nodetest.Node, flags ...string) *Agent {
	t.Helper()
	return StartAs(t, n, "evictd", flags...)
}

// StartAs is Start for another program that runs the agent.
func StartAs(t testing.TB, n *nodetest.Node, program string, flags ...string) *Agent {
	t.Helper()
	return startUntil(t, n, "/readyz", program, flags)
}

// StartUnready is Start for an agent that is not to become ready. It waits until the loop turns.
func StartUnready(t testing.TB, n *nodetest.Node, flags ...string) *Agent {
	t.Helper()
	return startUntil(t, n, "/healthz", "evictd", flags)
}

func startUntil(t testing.TB, n *nodetest.Node, probe, program string, flags []string) *Agent {
	t.Helper()
	a := &Agent{Process: n.Start(node.Cmd(append([]string{program}, flags...)...)), Node: n, t: t}
	nodetest.Eventually(t, func() error {
		if !a.Running() {
			t.Fatalf("the agent exited:\n%s", a.Stderr())
		}
		_, err := a.Get(probe)
		return err
	})
	return a
}

// Stop ends the agent with SIGTERM, which must give status 0.
func (a *Agent) Stop() {
	a.t.Helper()
	a.Signal(syscall.SIGTERM)
	if status := a.Wait(); status != 0 {
		a.t.Fatalf("the agent exited with %d:\n%s", status, a.Stderr())
	}
}

// Get fetches a path from the socket. Any status but 200 is an error.
func (a *Agent) Get(path string) (string, error) {
	response, err := a.Node.HTTPClient("unix", Socket).Get("http://evictd" + path)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %s", path, response.Status, body)
	}
	return string(body), err
}

// Decode fetches JSON from the socket. It starts no process, so it works on a node
// that has nothing to spare.
func (a *Agent) Decode(path string, into any) {
	a.t.Helper()
	body, err := a.Get(path)
	nodetest.Check(a.t, err)
	nodetest.Check(a.t, json.Unmarshal([]byte(body), into))
}

// Metric returns the value of a series such as `evictd_condition{condition="DiskPressure"}`.
func (a *Agent) Metric(series string) (value float64, present bool) {
	a.t.Helper()
	body, err := a.Get("/metrics")
	nodetest.Check(a.t, err)
	for line := range strings.Lines(body) {
		if text, ok := strings.CutPrefix(line, series+" "); ok {
			value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
			nodetest.Check(a.t, err)
			return value, true
		}
	}
	return 0, false
}

// Run starts "evictd run" as root. The words are split at spaces, as in
// "--priority 5 -- hog --memory 64Mi".
func (a *Agent) Run(name, words string) *nodetest.Process {
	a.t.Helper()
	return a.Node.Start(RunCommand(name, words))
}

// RunCommand is the command that Run starts.
func RunCommand(name, words string) node.Command {
	return node.Cmd(append([]string{"evictd", "run", "--strict", "--name", name}, strings.Fields(words)...)...)
}
