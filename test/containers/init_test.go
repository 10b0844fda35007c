//go:build daemons

package containers

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func TestInitLeadsToAProtectedHost(t *testing.T) {
	onEngines(t, scope{contact: true}, func(t *testing.T, h engineHost) {
		const image, file = "localhost/postgres:16", "/run/evictd.yaml"
		n, logToFile := h.Node, "--log-driver=json-file"
		h.Load(daemons.Image{Name: image})
		n.Run(node.Cmd("mkdir", "/run/cues"))
		h.Run("--name=orders", logToFile, "--log-opt=max-size=1m", "--volume=/run/cues:/cues", image,
			"--memory=max", "--memory-rate="+agenttest.Pace(128*node.MiB), "--wait-file=/cues/grow")
		h.script("chatty", logToFile, "seq 2000; echo done; exec sleep 1000")
		h.WaitOutput("chatty", "done")

		// An agent that protects nobody costs the host its database, and records that.
		tight := "--eviction-hard=" + h.memoryBelow(64)
		before := h.agent(tight)
		before.AwaitPods("chatty", "orders")
		n.WriteFile("/run/cues/grow", "")
		awaitEngineVictims(t, before, "orders")
		var records []struct{ Recording string }
		nodetest.Eventually(t, func() error {
			if before.Decode("/v1/history", &records); records[0].Recording == "" {
				return errors.New("the eviction names no recording")
			}
			return nil
		})
		before.Stop()
		h.WaitState("orders", "exited")

		stored := func() string { return n.Run(node.Shell("find /var/lib/evictd /run/evictd -printf '%p %s %T@\\n'")) }
		untouched := stored()
		proposed := n.Start(node.Cmd("evictd", "init"))
		agenttest.WantExit(t, proposed, 0, "runtime: [local, docker]", "trimContainerLogs: 10Mi", "{name: orders, protected: true} # its image is "+image,
			"The agent evicted "+h.Name+"/orders", "would have evicted nobody")
		if !regexp.MustCompile(`never rotated: chatty \([\d.]+Ki\)\.`).MatchString(proposed.Stdout()) || strings.Contains(proposed.Stderr(), "warning") {
			t.Errorf("want chatty's log alone, and no warning:\n%s%s", proposed.Stdout(), proposed.Stderr())
		}
		if now := stored(); now != untouched {
			t.Errorf("the agent's files were:\n%s\nand are:\n%s", untouched, now)
		}

		// Under the threshold that killed it, only the rule can spare it.
		agenttest.WantExit(t, n.Start(node.Cmd("evictd", "init", tight, records[0].Recording)), 0, "would have evicted nobody")
		n.WriteFile(file, "containerRules: [{name: orders, protected: false}]")
		agenttest.WantExit(t, n.Start(node.Cmd("evictd", "init", tight, "--config", file)), 0, "would have evicted "+h.Name+"/orders")
		agenttest.WantExit(t, n.Start(node.Cmd("evictd", "init", file)), 2, "not a recording")

		n.WriteFile(file, proposed.Stdout())
		agenttest.WantText(t, n.Run(node.Cmd("evictd", "check", "--config", file, "-o", "json")), `"warnings": []`)
		n.Run(node.Cmd("rm", "/run/cues/grow"))
		h.CLI("start", "orders")
		after := agenttest.Start(t, n, "--config", file)
		nodetest.Eventually(t, func() error {
			if !regexp.MustCompile(`msg=watching thresholds="memory.available<10%:100Mi \(100Mi\), .* pods=2 evictable=1\n`).MatchString(after.Stderr()) {
				return fmt.Errorf("the log is:\n%s", after.Stderr())
			}
			return nil
		})
		agenttest.WantExit(t, n.Start(node.Cmd("evictd", "evict", "orders")), 1, "protected")
		agenttest.WantExit(t, n.Start(node.Cmd("evictd", "init")), 0, "The running agent may evict 1 of its 2 pods.")
		agenttest.WantExit(t, n.Start(node.Cmd("evictd", "init").As(1000)), 0, "runtime: [local]\n", "warning: The containers at "+h.Socket+" are left out")
	})
}
