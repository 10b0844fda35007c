//go:build daemons

package containers

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// alwaysShort is a threshold that every test node meets.
const alwaysShort = "--eviction-hard=nodefs.available<99%"

// gatedDocker has the gate as its default runtime, and an impatient one as "hasty".
func (e engine) gatedDocker(t *testing.T) engineHost {
	t.Helper()
	n := daemons.NewNode(t, node.Config{})
	evictd := strings.TrimSpace(n.Run(node.Shell("command -v evictd")))
	gate := func(timeout string) any {
		return map[string]any{"path": evictd, "runtimeArgs": []string{"gate", "--timeout", timeout, "--"}}
	}
	settings := map[string]any{"default-runtime": "evictd", "runtimes": map[string]any{"evictd": gate("1m"), "hasty": gate("300ms")}}
	return e.hostOn(t, n, daemons.DockerConfig{Settings: settings})
}

// gateScript returns a runtime for Podman that leads through the gate.
func (h engineHost) gateScript() string {
	h.t.Helper()
	const wrapper = "/var/lib/evictd-gate"
	evictd := strings.TrimSpace(h.Node.Run(node.Shell("command -v evictd")))
	h.Node.WriteFile(wrapper, "#!/bin/sh\nexec "+evictd+" gate --timeout 1m --runc "+node.ToolsDir+`/bin/runc -- "$@"`+"\n")
	h.Node.Run(node.Cmd("chmod", "+x", wrapper))
	return wrapper
}

func TestDockerGate(t *testing.T) {
	eachEngine(t, scope{needs: dockerd, contact: true}, func(t *testing.T, e engine) {
		h := e.gatedDocker(t)
		a := exerciseGate(t, h, "--label")
		h.hold("kubelets", "--label io.kubernetes.pod.uid=1", "")

		for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
			a.Signal(signal)
			h.hold("unasked", "--runtime hasty", "")
			h.CLI("stop", "unasked")
			h.CLI("rm", "unasked")
		}
	})
}

func TestPodmanGate(t *testing.T) {
	onEngines(t, scope{needs: libpod, contact: true}, func(t *testing.T, h engineHost) {
		exerciseGate(t, h, "--annotation", "--runtime", h.gateScript())
	})
}

// The options are those of a unit that Quadlet writes, whose every start makes a new container.
func TestGateLetsAServiceReplaceItselfButNotAVictim(t *testing.T) {
	onEngines(t, scope{needs: libpod}, func(t *testing.T, h engineHost) {
		wrapper := h.gateScript()
		start := func(name string) error {
			_, err := h.TryCLI("run", "--runtime", wrapper, "--name", name, "--replace", "--rm", "--detach", daemons.HogImage)
			return err
		}
		wantRefused := func(name string) {
			t.Helper()
			if err := start(name); err == nil || !strings.Contains(err.Error(), "The node had condition: [DiskPressure]") {
				t.Fatalf("want %s refused, got: %v", name, err)
			}
		}
		nodetest.Check(t, start("web"))
		a := h.ruledAgent(`containerRules: [{name: vital, priority: 2000000000}]`, alwaysShort)
		a.AwaitCondition("DiskPressure", "True")
		a.AwaitPods("web")
		wantRefused("new")

		nodetest.Check(t, start("web"))
		h.CLI("rm", "--force", "web") // The unit's ExecStop.
		a.AwaitPods()
		nodetest.Check(t, start("web"))
		a.AwaitPods("web")

		h.Node.Run(node.Cmd("evictd", "evict", "web"))
		h.WaitState("web", daemons.Gone)
		wantRefused("web")
		nodetest.Check(t, start("vital"))
	})
}

// The agent has never seen the unit's container, so only the variable tells it from a new one.
func TestGateLetsAUnitStartUnlessItWasEvicted(t *testing.T) {
	onEngines(t, scope{needs: unitVariable}, func(t *testing.T, h engineHost) {
		run := h.Command("run", "--runtime", h.gateScript(), "--name", "web", "--replace", "--rm", "--detach", daemons.HogImage)
		a := h.agent(alwaysShort)
		a.AwaitCondition("DiskPressure", "True")
		wantRefused := func() {
			t.Helper()
			if _, err := h.Node.Node.Run(run); err == nil || !strings.Contains(err.Error(), "The node had condition: [DiskPressure]") {
				t.Fatalf("want a refusal, got: %v", err)
			}
		}
		wantRefused()

		run.Env = append(run.Env, "PODMAN_SYSTEMD_UNIT=web.service")
		h.Node.Run(run)
		a.AwaitPods("web")
		h.Node.Run(node.Cmd("evictd", "evict", "web"))
		h.WaitState("web", daemons.Gone)
		wantRefused()
	})
}

// exerciseGate leaves an agent running under pressure. mark is the option that the gate reads.
func exerciseGate(t *testing.T, h engineHost, mark string, options ...string) *agenttest.Agent {
	t.Helper()
	own := strings.Join(options, " ")
	a := h.agent()
	h.hold("old", own, "")
	a.Stop()

	a = h.agent(alwaysShort)
	a.AwaitCondition("DiskPressure", "True")
	_, err := h.TryCLI(slices.Concat([]string{"run", "--detach", "--network", "none", "--name", "new"}, options, []string{daemons.HogImage})...)
	if err == nil || !strings.Contains(err.Error(), "The node had condition: [DiskPressure]") {
		t.Fatalf("want a refusal that names the condition, got: %v", err)
	}
	if refused, _ := a.Metric(`evictd_admission_rejections_total{reason="DiskPressure"}`); refused != 1 {
		t.Errorf("%v refusals are counted, want 1", refused)
	}
	h.hold("critical", own+" "+mark+" evictd/priority=2000000000", "")
	h.CLI("stop", "old")
	h.CLI("start", "old")
	h.wantState("running", "old")
	h.CLI("rm", "new")
	return a
}
