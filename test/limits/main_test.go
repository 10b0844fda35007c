// Package limits drives the real evictd binary through limit ranges and quotas.
package limits

import (
	"fmt"
	"maps"
	"strings"
	"syscall"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

const configFile = "/run/limits.yaml"

func TestMain(m *testing.M) { nodetest.Main(m, node.Agent) }

// host is a node whose agent has the settings.
type host struct {
	*agenttest.Agent
	t *testing.T
}

func newHost(t *testing.T, config node.Config, settings string, flags ...string) host {
	t.Helper()
	n := nodetest.New(t, config)
	n.WriteFile(configFile, settings)
	return host{agenttest.Start(t, n, append(flags, "--config", configFile)...), t}
}

func (h host) want(status int, command node.Command, texts ...string) {
	h.t.Helper()
	agenttest.WantExit(h.t, h.Node.Start(command), status, texts...)
}

func (h host) reload(settings string) {
	h.t.Helper()
	before := strings.Count(h.Stderr(), "reloaded the settings")
	h.Node.WriteFile(configFile, settings)
	h.Signal(syscall.SIGHUP)
	nodetest.Eventually(h.t, func() error {
		if strings.Count(h.Stderr(), "reloaded the settings") == before {
			return fmt.Errorf("no reload in:\n%s", h.Stderr())
		}
		return nil
	})
}

// awaitUsed waits until a namespace or user holds just that much.
func (h host) awaitUsed(account string, want map[string]int64) {
	h.t.Helper()
	nodetest.Eventually(h.t, func() error {
		var status struct {
			Quotas []struct {
				Namespace, User string
				Used            map[string]int64
			}
		}
		h.Decode("/v1/status", &status)
		var used map[string]int64
		for _, quota := range status.Quotas {
			if quota.Namespace+quota.User == account {
				used = quota.Used
			}
		}
		maps.DeleteFunc(used, func(_ string, amount int64) bool { return amount == 0 })
		if !maps.Equal(used, want) {
			return fmt.Errorf("%s uses %v, want %v", account, used, want)
		}
		return nil
	})
}

// admit asks for a pod "NAMESPACE/NAME" whose spec is in YAML's flow style.
func admit(name, spec string, flags ...string) node.Command {
	namespace, name, _ := strings.Cut(name, "/")
	command := node.Cmd(append([]string{"evictd", "admit", "--strict", "-f", "-"}, flags...)...)
	command.Stdin = strings.NewReader(fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: %s}, spec: {%s}}", name, namespace, spec))
	return command
}

func requesting(memory string) string {
	return "containers: [{name: main, resources: {requests: {memory: " + memory + "}}}]"
}
