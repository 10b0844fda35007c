package test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func admitManifest(spec, resources string) node.Command {
	command := node.Cmd("evictd", "admit", "--strict", "-f", "-")
	command.Stdin = strings.NewReader("apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec:\n  " + spec +
		"\n  containers: [{name: web, image: web, resources: {" + resources + "}}]\n")
	return command
}

func TestAdmissionUnderEachCondition(t *testing.T) {
	for _, c := range []struct {
		condition, threshold  string
		bestEffort, burstable int
	}{
		{"none", "memory.available<1Mi", 0, 0},
		{"MemoryPressure", "memory.available<511Mi", 75, 0},
		{"DiskPressure", "nodefs.available<255Mi", 75, 75},
		{"PIDPressure", "pid.available<1023", 75, 75},
	} {
		t.Run(c.condition, func(t *testing.T) {
			n := nodetest.New(t, node.Config{})
			// The grace keeps those that are admitted from being evicted.
			signal, _, _ := strings.Cut(c.threshold, "<")
			a := agenttest.Start(t, n, "--eviction-soft="+c.threshold, "--eviction-soft-grace-period="+signal+"=1h")
			var refusals float64
			want := func(status int, command node.Command) {
				t.Helper()
				text := ""
				if status != 0 {
					text = fmt.Sprintf("The node had condition: [%s].", c.condition)
					refusals++
				}
				agenttest.WantExit(t, n.Start(command), status, text)
			}

			want(c.bestEffort, node.Cmd("evictd", "admit").As(1000))
			want(c.bestEffort, node.Cmd("evictd", "admit", "-o", "json"))
			want(c.bestEffort, admitManifest("", ""))
			want(c.bestEffort, agenttest.RunCommand("plain", "-- touch /tmp/ran"))
			if c.condition == "MemoryPressure" {
				agenttest.WantExit(t, n.Start(agenttest.RunCommand("advised", "-- true")), 75, "evictd status", "--request memory=")
				refusals++
			}
			want(c.burstable, admitManifest("", "requests: {cpu: 100m}"))
			want(c.burstable, admitManifest("tolerations: [{key: node.kubernetes.io/memory-pressure, operator: Exists}]", ""))
			want(c.burstable, agenttest.RunCommand("burstable", "--request memory=16Mi -- true"))
			want(0, admitManifest("priorityClassName: system-node-critical", ""))
			want(0, agenttest.RunCommand("critical", "--priority 2000000000 -- true"))

			if ran := n.Exists("/tmp/ran"); ran != (c.bestEffort == 0) {
				t.Errorf("the best-effort command ran: %t", ran)
			}
			if count, _ := a.Metric(`evictd_admission_rejections_total{reason="` + c.condition + `"}`); count != refusals {
				t.Errorf("%v refusals were counted, want %v", count, refusals)
			}
		})
	}
}

func TestAdmitWithTheAgentDownOrABadManifest(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	agenttest.WantExit(t, n.Start(node.Cmd("evictd", "admit")), 0, "warning", "Pod was admitted")
	agenttest.WantExit(t, n.Start(node.Cmd("evictd", "admit", "--strict")), 1, "cannot reach the agent")
	agenttest.WantExit(t, n.Start(node.Cmd("evictd", "admit", "-f", "/no/pod.yaml")), 2, "/no/pod.yaml")
	agenttest.WantExit(t, n.Start(admitManifest("", "requests: {memory: lots}")), 2, "lots")
}

func TestBadRequestsAreRefused(t *testing.T) {
	a := agenttest.Start(t, nodetest.New(t, node.Config{}))
	oversize := `{"name": "` + strings.Repeat("a", 260*node.KiB) + `"}`
	for _, c := range []struct {
		path, body string
		code       int
	}{
		{"/v1/admit", oversize, 413},
		{"/v1/pods", oversize, 413},
		{"/v1/admit", "{", 400},
		{"/v1/admit", `{"colour": "a"}`, 400},
		{"/v1/admit", `{"name": "a"} {"name": "b"}`, 400},
		{"/v1/admit", `{"name": "a", "static": true}`, 403},
		{"/v1/pods", `{"name": "../a", "namespace": "default"}`, 400},
		{"/v1/pods", `{"name": "a", "namespace": "default", "charge": ["relative"]}`, 400},
		{"/v1/status", "", 405},
	} {
		if code, answer := a.Post(1000, c.path, c.body); code != c.code {
			t.Errorf("%s of %.60s: %d, want %d: %s", c.path, c.body, code, c.code, answer)
		}
	}
	a.AwaitPods()
}
